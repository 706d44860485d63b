import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers.verifier_inputs import create_offline_settings
from tailtune.probing.normalization import create_normalizer


@pytest.fixture(scope="module")
def spellings(tmp_path_factory):
    return create_offline_settings(tmp_path_factory.mktemp("spellings")).spellings


@pytest.mark.parametrize(
    ("language", "text", "expected"),
    [
        ("en-us", "If a < b and c > d, stop.", "if a b and c d stop"),
        ("en-us", "An <i>old <b>red</b></i> cart <by the gate>", "an old red cart by the gate"),
        ("en-us", "[[bˈɪl]]'s dog and un[[dˈuː]]able [sic", "dog and sic"),
        ("de", "Frag [[ɡˈaɪs]] (bitte) danach", "frag bitte danach"),
        ("cmn", "问[[ma]]（老师）", "问 老 师"),
    ],
)
def test_normalizer_removes_markup_without_losing_words(language, text, expected, spellings):
    assert " ".join(create_normalizer(language, spellings)(text)) == expected


@given(
    items=st.lists(
        st.tuples(st.sampled_from(["", "(", "[", "<", "{"]), st.sampled_from(["cart", "red", "hill", "gate"]))
    ),
    closing_bracket=st.sampled_from([")", "]", ">", "}", ""]),
    language=st.sampled_from(["en-us", "de"]),
)
def test_normalizer_ignores_brackets(items, closing_bracket, language, spellings):
    text = " ".join(opening_bracket + word + closing_bracket for opening_bracket, word in items)
    assert create_normalizer(language, spellings)(text) == [word for _, word in items]
