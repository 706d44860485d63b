import pytest

from tailtune.text.articulation import FEATURE_NAMES, compute_feature_vector


def find_feature_changes(first_phone, second_phone):
    """Return the values of `second_phone` that differ from those of `first_phone`, by feature name."""
    values = zip(FEATURE_NAMES, compute_feature_vector(first_phone), compute_feature_vector(second_phone), strict=True)
    return {name: second for name, first, second in values if first != second}


def test_feature_vector_of_m_is_a_voiced_labial_nasal():
    features = dict(zip(FEATURE_NAMES, compute_feature_vector("m"), strict=True))
    present = {name for name, value in features.items() if value == 1}
    unspecified = {name for name, value in features.items() if value == 0}
    assert present == {"sonorant", "consonantal", "nasal", "voiced", "anterior", "labial"}
    assert unspecified == {"distributed", "tense"}


@pytest.mark.parametrize("pair", ["pb", "td", "ʈɖ", "cɟ", "kɡ", "qɢ", "ɸβ", "fv", "θð", "sz", "ʃʒ", "ɕʑ", "çʝ", "xɣ"])
def test_voicing_pair_differs_only_in_voicing(pair):
    assert find_feature_changes(*pair) == {"voiced": 1}


@pytest.mark.parametrize(
    ("first_phone", "second_phone", "expected"),
    [
        ("d", "n", {"sonorant": 1, "nasal": 1}),
        ("t", "s", {"continuant": 1, "strident": 1}),
        ("t", "ʈ", {"anterior": -1}),
        ("s", "ʃ", {"anterior": -1, "distributed": 1}),
        ("k", "q", {"high": -1}),
        ("b", "ɓ", {"constricted_glottis": 1}),
        ("i", "j", {"syllabic": -1, "anterior": -1, "tense": 0}),
    ],
)
def test_contrast_changes_expected_features(first_phone, second_phone, expected):
    assert find_feature_changes(first_phone, second_phone) == expected


@pytest.mark.parametrize(
    ("phone", "expected"),
    [
        ("tʰ", {"spread_glottis": 1}),
        ("tʲ", {"high": 1}),
        ("dˤ", {"low": 1}),
        ("t̪", {"distributed": 1}),
        ("n̩", {"syllabic": 1}),
        ("kʰː", {"spread_glottis": 1, "long": 1}),
        ("zʰ", {}),  # aspiration does not apply to a voiced fricative
        ("r̝", {}),  # raising has no feature
    ],
)
def test_diacritic_changes_expected_features(phone, expected):
    assert find_feature_changes(phone[0], phone) == expected


def test_affricate_is_the_mean_of_its_segments():
    assert find_feature_changes("t", "ts") == {"continuant": 0, "strident": 0}


def test_decomposed_c_cedilla_is_the_palatal_fricative():
    assert find_feature_changes("c", "c\N{COMBINING CEDILLA}") == {"continuant": 1}


@pytest.mark.parametrize("phone", ["", "\ue000", "ж", "ʰ"])
def test_phone_without_known_segment_has_no_vector(phone):
    assert compute_feature_vector(phone) is None
