import pytest

from helpers.verifier_inputs import create_offline_settings, write_tone_corpus
from tailtune.errors import UserError
from tailtune.probing.sentences import choose_sentences
from tailtune.storage.cache import Cache

TEXTS = [f"the {word} came" for word in ["man", "dog", "cat", "car", "day", "king", "zorblax", "quuxly"]]


@pytest.fixture
def sample_sentences(tmp_path):
    def sample(texts, language="en-us", excluded_texts=(), **overrides):
        corpus = write_tone_corpus(tmp_path / "corpus", texts)
        settings = create_offline_settings(tmp_path, **overrides)
        sentences, _ = choose_sentences(corpus, settings, language, 0, Cache(tmp_path / "cache"), excluded_texts)
        return sentences

    return sample


def test_enriched_sample_contains_very_rare_words(sample_sentences):
    sentences = sample_sentences(TEXTS, sentences=2, enrich=1)
    assert [sentence.words[1] for sentence in sentences] == ["zorblax", "quuxly"]


def test_rare_share_counts_occurrences_in_whole_corpus(sample_sentences):
    sentences = sample_sentences(TEXTS, sentences=2)
    assert [sentence.rare_share for sentence in sentences] == [1 / 3, 1 / 3]


def test_excluded_texts_match_regardless_of_case_and_punctuation(sample_sentences):
    sentences = sample_sentences(TEXTS, excluded_texts=[f"{text.upper()}!" for text in TEXTS[1:]])
    assert [sentence.words for sentence in sentences] == [("the", "man", "came")]


def test_excluded_texts_match_turkish_capitals(sample_sentences):
    sentences = sample_sentences(["IŞIK YANDI", "KAPI AÇIK"], "tr", ["Işık yandı."])
    assert [sentence.words for sentence in sentences] == [("kapı", "açık")]


def test_max_words_and_excluded_texts_apply_to_unspaced_script(sample_sentences):
    sentences = sample_sentences(["他来了，我走了。", "她在看书。", "很" * 61], "cmn", ["他来了我走了"])
    assert [sentence.words for sentence in sentences] == [tuple("她在看书")]


def test_choose_sentences_rejects_corpus_without_short_sentence(sample_sentences):
    with pytest.raises(UserError, match="max_words"):
        sample_sentences(TEXTS, max_words=2)
