import tarfile

import pytest

from helpers.corpus_files import get_texts_by_stem, write_tone, write_utf8
from tailtune.corpora.fleurs import read_fleurs
from tailtune.errors import UserError

TABLE_CONTENT = '7\t1.wav\t"कमल\tकमल\tक म ल\t32000\tMALE\n7\t2.wav\tनमक"\tनमक\tन म क\t32000\tFEMALE\n'
EXPECTED_TEXTS = {"1": '"कमल', "2": 'नमक"'}


@pytest.fixture
def language_directory(tmp_path):
    """Write the Hindi dev split with its audio archive, at its path in the hub repository."""
    directory = tmp_path / "data" / "hi_in"
    (directory / "audio").mkdir(parents=True)
    for name in ("1.wav", "2.wav"):
        write_tone(tmp_path / "recordings" / name)
    with tarfile.open(directory / "audio" / "dev.tar.gz", "w:gz") as archive:
        archive.add(tmp_path / "recordings", "dev")
    write_utf8(directory / "dev.tsv", TABLE_CONTENT)
    return directory


def test_read_fleurs_extracts_local_archive_to_default_cache(language_directory, tmp_path, monkeypatch):
    monkeypatch.setattr("tailtune.storage.cache.user_cache_path", lambda _: tmp_path / "cache")
    corpus = read_fleurs(language_directory, split="dev")
    assert get_texts_by_stem(corpus) == EXPECTED_TEXTS
    assert corpus.utterances[0].audio.is_relative_to(tmp_path / "cache")
    assert read_fleurs(language_directory, split="dev") == corpus


@pytest.mark.usefixtures("language_directory")
def test_read_fleurs_downloads_pinned_revision(tmp_path, monkeypatch):
    revisions = []

    def mock_download(repository, filename, revision=None, **_):
        revisions.append(revision)
        return tmp_path / filename

    monkeypatch.setattr("huggingface_hub.hf_hub_download", mock_download)
    monkeypatch.setattr("huggingface_hub.try_to_load_from_cache", lambda *_, **__: None)
    corpus = read_fleurs(language="hi", split="dev", cache_dir=tmp_path / "cache")
    assert get_texts_by_stem(corpus) == EXPECTED_TEXTS
    assert revisions == 2 * ["70bb2e84b976b7e960aa89f1c648e09c59f894dd"]


def test_read_fleurs_rejects_truncated_archive_and_caches_nothing(language_directory, tmp_path):
    archive_path = language_directory / "audio" / "dev.tar.gz"
    content = archive_path.read_bytes()
    archive_path.write_bytes(content[: len(content) // 2])
    with pytest.raises(UserError, match=r"dev\.tar\.gz is truncated or corrupt"):
        read_fleurs(language_directory, split="dev", cache_dir=tmp_path / "cache")
    assert not list((tmp_path / "cache" / "fleurs").iterdir())
