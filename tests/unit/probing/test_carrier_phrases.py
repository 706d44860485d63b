import pytest

from tailtune.errors import UnsupportedLanguageError, UserError
from tailtune.probing.carrier_phrases import CarrierPhrases, load_carrier_phrases
from tailtune.probing.words import load_frequent_words
from tailtune.text.g2p import phonemize_text


@pytest.mark.parametrize("language", ["en-us", "de", "es", "fr-fr", "ru", "hi", "bn"])
def test_shipped_phrases_phonemize_without_language_switch(language):
    phrases = load_carrier_phrases(language)
    sentence, _ = phrases.insert_word("inside", load_frequent_words(language)[5])
    for text in (sentence, phrases.lead_in, phrases.warm_up):
        phonemization = phonemize_text(text, language)
        assert phonemization.phones
        assert not phonemization.has_language_switch


def test_insert_word_returns_offset_in_normalized_text():
    phrases = CarrierPhrases("{word}.", "Re\u0301pe\u0301tez   {word}.")
    assert phrases.insert_word("inside", "table") == ("Répétez table.", 8)


def test_load_carrier_phrases_reads_language_code_no_as_string(tmp_path):
    path = tmp_path / "frames.yaml"
    path.write_text('no: {opening: "{word} igjen.", inside: "Si {word} igjen."}')
    assert load_carrier_phrases("no", path) == CarrierPhrases("{word} igjen.", "Si {word} igjen.")


def test_load_carrier_phrases_rejects_language_without_entry():
    with pytest.raises(UnsupportedLanguageError, match="no carrier phrases for language=az"):
        load_carrier_phrases("az")


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ("{opening: {word} again.}", "not valid YAML"),
        ('{opening: "{word}."}', "needs `opening` and `inside`"),
        ('{opening: "{word}.", inside: "Say it."}', "`inside` of en is 'Say it.'.*exactly one"),
        ('{opening: "Say {word}.", inside: "Say {word}."}', "`opening` of en.*must be the first word"),
        ('{opening: "{word}.", inside: "{word}."}', "`inside` of en.*must be the first word"),
    ],
)
def test_load_carrier_phrases_rejects_invalid_entry(entry, message, tmp_path):
    path = tmp_path / "frames.yaml"
    path.write_text(f"en: {entry}")
    with pytest.raises(UserError, match=message):
        load_carrier_phrases("en", path)
