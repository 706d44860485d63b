import pytest

from helpers.corpus_files import TEXTS, format_rows, get_texts, write_corpus, write_tone
from tailtune.corpora.folder import read_folder
from tailtune.corpora.ljspeech import read_ljspeech
from tailtune.corpora.table import read_table
from tailtune.errors import UserError


@pytest.mark.parametrize("audio_directory", ["wav", "wavs", "Audio", "clips"])
@pytest.mark.parametrize(
    ("reader", "content"),
    [(read_ljspeech, format_rows("{id}|{text}")), (read_table, format_rows("{id}|ann|{text}", "audio|speaker|text"))],
    ids=["ljspeech", "table"],
)
def test_finder_searches_conventional_directories(reader, content, audio_directory, tmp_path, get_valid_utterances):
    write_corpus(tmp_path, content, audio_directory)
    assert get_texts(get_valid_utterances(reader(tmp_path))) == TEXTS


@pytest.mark.parametrize("name", ["a", "a.wav", "a.Wav"])
def test_finder_ignores_case_of_suffix(name, tmp_path, get_valid_utterances):
    path = write_tone(tmp_path / "wavs" / "a.Wav")
    (tmp_path / "metadata.csv").write_text(f"{name}|Hello.")
    (utterance,) = get_valid_utterances(read_ljspeech(tmp_path))
    assert utterance.audio.samefile(path)


@pytest.mark.parametrize("reader", [read_ljspeech, read_folder])
def test_ambiguous_stem_error_names_both_recordings(reader, tmp_path, get_valid_utterances):
    write_tone(tmp_path / "0.wav")
    write_tone(tmp_path / "0.flac")
    (tmp_path / "0.txt").write_text("Hello.")
    (tmp_path / "metadata.csv").write_text("0|Hello.")
    with pytest.raises(UserError, match=r"0\.flac and .*0\.wav have the same name"):
        get_valid_utterances(reader(tmp_path))
