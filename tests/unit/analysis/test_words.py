import pytest

from helpers.word_tokens import build_word_tokens
from tailtune.analysis.intervals import ClopperPearsonEstimate
from tailtune.analysis.words import (
    ESTIMATES,
    bootstrap_error_change,
    classify_word_errors,
    compute_band_metrics,
    compute_rare_share_metrics,
    compute_word_metrics,
    estimate_masking_bias,
)

# The text, then the transcripts by recognizers A/B/C of the human recording and of each candidate.
PUBLISHED_EXAMPLES = [
    ("phoebe", "phoebe/phoebe/phoebe", "fuby/pube/fuby"),
    ("tessa", "tessa/tessa/tessa", "tessa/tessa/tess"),
    ("stile", "stile/stile/style", "stile/stile/style"),
    ("veolan", "veolan/violan/violin", "violan/violan/tullyviolen"),
]
THREE_CANDIDATES = [("a b c", "a b c/a b c/a b c", "a b c//a", "//b c", "//a b")]


def build_verdicts(error_count):
    """Classify 100 one-word sentences, of which the first `error_count` are adjudicated errors."""
    sentences = [(f"w{index}", f"w{index}//", "//" if index < error_count else f"w{index}//") for index in range(100)]
    return classify_word_errors(build_word_tokens(sentences))


def test_classify_word_errors_matches_published_examples():
    words = classify_word_errors(build_word_tokens(PUBLISHED_EXAMPLES))
    assert words["standard"].tolist() == [True, True, True, True]
    assert words["masked"].tolist() == [True, True, False, False]
    assert words["human_miss"].tolist() == [False, False, True, True]  # masking ignores these
    assert words["adjudicated"].tolist() == [True, False, False, True]


@pytest.mark.parametrize(("rule", "expected_errors"), [("any", []), ("single", ["b", "c"]), ("kept", ["a"])])
def test_classify_word_errors_selects_candidates_by_rule(rule, expected_errors):
    words = classify_word_errors(build_word_tokens(THREE_CANDIDATES), rule)
    assert words.loc[words["standard"], "word"].tolist() == expected_errors


def test_kept_rule_adjudicates_only_kept_candidate():
    words = classify_word_errors(build_word_tokens(THREE_CANDIDATES), "kept")
    assert words["adjudicated"].tolist() == [True, False, False]


def test_masking_bias_of_published_examples():
    bias = estimate_masking_bias(classify_word_errors(build_word_tokens(PUBLISHED_EXAMPLES)))
    assert {name: estimate.value for name, estimate in bias.items()} == {
        "where_c_misses_human": 0.5,
        "where_c_hears_human": 0.5,
        "difference": 0,
        "masked_errors_heard": 0.5,
    }


def test_word_metrics_count_unjudged_word_only_over_all_words():
    sentences = [*PUBLISHED_EXAMPLES, ("ay", "//", "//"), ("so", "so/so/so", "so/so/so")]
    metrics = compute_word_metrics(classify_word_errors(build_word_tokens(sentences)))
    assert metrics["words"] == 6
    assert metrics["judged"] == 5
    assert [metrics[name].value for name in ESTIMATES] == [4 / 5, 2 / 5, 2 / 5]
    assert metrics["standard_all_words"].value == 5 / 6


def test_word_metrics_resample_repeated_recordings_together():
    original = compute_word_metrics(classify_word_errors(build_word_tokens(PUBLISHED_EXAMPLES)))
    repeated = compute_word_metrics(classify_word_errors(build_word_tokens(PUBLISHED_EXAMPLES * 3)))
    assert repeated["masked"] == original["masked"]


@pytest.mark.parametrize(
    ("zipf", "expected_band"), [(0, "very_rare"), (2.49, "very_rare"), (2.5, "rare"), (3.5, "middle"), (4.5, "common")]
)
def test_band_metrics_assign_words_by_zipf_value(zipf, expected_band):
    bands = compute_band_metrics(classify_word_errors(build_word_tokens(PUBLISHED_EXAMPLES, zipf)))
    assert [band for band, metrics in bands.items() if metrics["words"]] == [expected_band]


def test_rare_share_metrics_split_sentences_into_quartiles():
    assert [metrics["words"] for metrics in compute_rare_share_metrics(build_verdicts(30))] == [25] * 4


def test_error_change_is_paired_by_word():
    change = bootstrap_error_change(build_verdicts(0), build_verdicts(30), "adjudicated")
    assert (change.value, change.low, change.high) == pytest.approx((0.3, 0.21, 0.39), abs=0.015)


def test_error_change_between_identical_verdicts_falls_back_to_clopper_pearson():
    words = build_verdicts(30)
    assert isinstance(bootstrap_error_change(words, words, "adjudicated"), ClopperPearsonEstimate)
