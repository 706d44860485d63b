import numpy as np
import pandas as pd
import pytest

from tailtune.analysis.voice_gate import decide_gate

WORD_COUNT = 40
SENTENCE_COUNT = 20


def build_tokens(target_outcomes, other_outcomes):
    """Return one token per word. Each argument has the released and then the trained voice's boolean outcomes."""
    return pd.DataFrame(
        {
            "letter": letter,
            "word": f"{letter}{index}",
            "target": letter == "b",
            "state": state,
            "outcome": "correct" if is_correct else "deleted",
        }
        for letter, outcomes in (("b", target_outcomes), ("s", other_outcomes))
        for state, state_outcomes in zip(("released", "trained"), outcomes, strict=True)
        for index, is_correct in enumerate(state_outcomes)
    )


def build_outcomes(*correct_counts):
    return [np.arange(WORD_COUNT) < count for count in correct_counts]


def build_sentences(trained=None, human=None):
    released = {"phones": 50, "errors": 4, "seconds": 3.0, "mos": 4.2}
    states = {"released": released, "trained": released | (trained or {})}
    if human:
        states["human"] = released | human
    return pd.DataFrame(
        {"text": f"sentence {index}", "group": "sentences", "state": state, **values}
        for state, values in states.items()
        for index in range(SENTENCE_COUNT)
    )


def list_failures(decision):
    return [check.measure for check in decision.checks if not check.passes]


IMPROVED_TOKENS = build_tokens(build_outcomes(20, 32), build_outcomes(36, 36))
UNCHANGED_TOKENS = build_tokens(build_outcomes(20, 20), build_outcomes(36, 36))


def test_gate_accepts_improved_target_letters_with_corrected_p_value():
    decision = decide_gate(IMPROVED_TOKENS, build_sentences())
    assert decision.is_accepted
    assert decision.checks[0].build_record() == pytest.approx(
        {"released": 0.5, "trained": 0.8, "low": 0.46, "high": None, "p": 2 * 0.5**12, "passes": True}
    )


def test_gate_accepts_improved_sentences_alone():
    assert decide_gate(UNCHANGED_TOKENS, build_sentences({"errors": 3})).is_accepted


def test_gate_rejects_unchanged_voice_that_passes_every_limit():
    decision = decide_gate(UNCHANGED_TOKENS, build_sentences())
    assert list_failures(decision) == []
    assert not decision.is_accepted


@pytest.mark.parametrize(
    ("trained", "measure"),
    [
        ({"errors": 5}, "sentence_phone_error"),
        ({"seconds": 3.16}, "sentence_seconds"),
        ({"seconds": 2.84}, "sentence_seconds"),
        ({"mos": 4.09}, "predicted_mos"),
    ],
)
def test_gate_rejects_improved_letters_at_the_cost_of_sentences(trained, measure):
    decision = decide_gate(IMPROVED_TOKENS, build_sentences(trained))
    assert list_failures(decision) == [measure]
    assert not decision.is_accepted


def test_gate_rejects_improved_letters_at_the_cost_of_other_letters():
    tokens = build_tokens(build_outcomes(20, 40), build_outcomes(36, 34))
    assert list_failures(decide_gate(tokens, build_sentences())) == ["other_accuracy"]


@pytest.mark.parametrize(("error_count", "failures"), [(3, []), (4, ["text_phone_error"])])
def test_gate_tolerates_one_more_error_in_a_short_user_text(error_count, failures):
    names = pd.DataFrame({"state": ["released", "trained"], "errors": [2, error_count]})
    sentences = pd.concat([build_sentences(), names.assign(group="text", text="Ngozi.", phones=14)])
    assert list_failures(decide_gate(IMPROVED_TOKENS, sentences)) == failures


def test_gate_accepts_change_toward_new_speaker_without_improvement():
    sentences = build_sentences({"seconds": 3.8, "mos": 3.4, "errors": 5}, human={"seconds": 3.6, "mos": 3.5})
    assert decide_gate(UNCHANGED_TOKENS, sentences).is_accepted


def test_gate_rejects_damage_beyond_new_speaker():
    sentences = build_sentences({"seconds": 2.6, "mos": 2.9, "errors": 6}, human={"seconds": 3.6, "mos": 3.5})
    failures = list_failures(decide_gate(UNCHANGED_TOKENS, sentences))
    assert failures == ["sentence_phone_error", "sentence_seconds", "predicted_mos"]


@pytest.mark.slow
def test_gate_accepts_at_most_five_percent_of_equal_voices():
    rng = np.random.default_rng(0)
    accepted = []
    for _ in range(200):
        sentences = build_sentences().assign(errors=rng.poisson(4, 2 * SENTENCE_COUNT))
        tokens = build_tokens(rng.random((2, WORD_COUNT)) < 0.6, build_outcomes(36, 36))
        accepted.append(decide_gate(tokens, sentences).is_accepted)
    assert np.mean(accepted) <= 0.05
