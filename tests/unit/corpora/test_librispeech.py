from helpers.corpus_files import get_texts, write_tone
from tailtune.corpora.librispeech import read_librispeech

APPLE_DOUBLE_HEADER = b"\x00\x05\x16\x07\x00\x02\x00\x00Mac OS X\xff\xfe"


def test_read_librispeech_ignores_macos_metadata(tmp_path, get_valid_utterances):
    chapter_directory = tmp_path / "5" / "6"
    write_tone(chapter_directory / "5-6-0.flac")
    (chapter_directory / "5-6.trans.txt").write_text("5-6-0 IT IS US\n")
    for name in ("._5-6.trans.txt", "._5-6-0.flac", ".DS_Store"):
        (chapter_directory / name).write_bytes(APPLE_DOUBLE_HEADER)
    assert get_texts(get_valid_utterances(read_librispeech(tmp_path))) == ["it is us"]
