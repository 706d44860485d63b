import pytest
from piper_tts.phoneme_ids import DEFAULT_PHONEME_ID_MAP

from helpers.voice_checks import build_piper_front_ends, get_runtime_ids
from tailtune.errors import UserError
from tailtune.text.spans import find_text_spans
from tailtune.voices.vits.piper_config import read_sampling
from tailtune.voices.vits.synthesis import Sampling


@pytest.mark.parametrize(
    "overrides",
    [
        {"espeak": {"voice": "roa/fr"}},
        {"espeak": {"voice": "fr+f3"}},
        {"espeak": {"voice": "French (France)"}},
        {"phoneme_id_map": {}},
        {"phoneme_map": {"b": ["p"]}},
        {"phoneme_type": "text"},
    ],
    ids=str,
)
def test_front_end_matches_piper_runtime_for_config_variant(overrides):
    front_end, runtime = build_piper_front_ends(**overrides)
    text = "bonjour, le garçon."
    assert front_end.encode(text) == get_runtime_ids(runtime, text)
    assert front_end.symbols_of(text, find_text_spans(text, "fr")[0]) == "b"


def test_language_code_selects_espeak_voice_file():
    front_end, _ = build_piper_front_ends(espeak={"voice": "fr-fr"})
    _, runtime = build_piper_front_ends(espeak={"voice": "fr"})
    assert front_end.encode("Bonjour.") == get_runtime_ids(runtime, "Bonjour.")


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"phoneme_type": "pinyin"}, "phoneme_type is 'pinyin'"),
        ({"espeak": {"voice": "xx"}}, r"espeak\.voice is 'xx'"),
        ({"phoneme_id_map": {**DEFAULT_PHONEME_ID_MAP, "a": [14, 15]}}, "'a' to 2 ids"),
    ],
)
def test_build_front_end_names_unsupported_setting(overrides, message):
    with pytest.raises(UserError, match=message):
        build_piper_front_ends(**overrides)


def test_read_sampling_defaults_to_piper_values():
    assert read_sampling({}) == Sampling(noise=0.667, duration_noise=0.8, length_scale=1)
