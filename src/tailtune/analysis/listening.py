"""Item selection and answer scoring for listening tests."""

import numpy as np
import pandas as pd

from tailtune.analysis.tokens import CORRECT, UNJUDGEABLE
from tailtune.analysis.voice_gate import RELEASED, TRAINED
from tailtune.analysis.words import HUMAN_CANDIDATE, WORD_COLUMNS, classify_word_errors
from tailtune.text.align import align_phones, get_aligned_phones
from tailtune.text.g2p import are_homophones, phonemize_text
from tailtune.text.letters import extract_words_and_numbers
from tailtune.text.scoring_units import has_unspaced_script
from tailtune.text.spans import find_word_spans

CONTROL = "control"
_ITEM_COLUMNS = ["group", "word", "letter", "prompt", "clip"]
_TARGET_PLACEHOLDER = "_____"
_MASK_PLACEHOLDER = "…"
_CONTROLS_PER_DISPUTED_ITEM = 1 / 3
_MIN_CONTROL_COUNT = 5


def select_word_items(tokens: pd.DataFrame, disputed_count: int, seed: int) -> pd.DataFrame:
    """Sample up to `disputed_count` standard errors of the word verifier, one per sentence, and add controls.

    A disputed word is presented in its first candidate. A control is the rarest word of another sentence that all
    recognizers get right in every clip. Controls alternate between the first candidate and the human recording.
    """
    always_correct = tokens.groupby(WORD_COLUMNS)["heard"].all()
    words = classify_word_errors(tokens).assign(always_correct=always_correct).reset_index()
    words = words[~words["word"].str.contains(r"\d")]  # listeners spell numbers in many ways
    words = words.sample(frac=1, random_state=seed)

    disputed = words[words["standard"]].drop_duplicates("text").head(disputed_count)
    groups = np.select([disputed["adjudicated"], disputed["judged"]], ["adjudicated error", "cleared"], "unjudged")
    overlaps_disputed = words["text"].isin(disputed["text"]) | words["word"].isin(disputed["word"])
    controls = words[words["always_correct"] & ~overlaps_disputed].sort_values("zipf", kind="stable")
    controls = controls.drop_duplicates("text").head(_compute_control_count(len(disputed)))
    items = pd.concat(
        [
            disputed.assign(group=groups, candidate=1),
            controls.assign(group=CONTROL, candidate=np.resize([1, HUMAN_CANDIDATE], len(controls))),
        ]
    )

    clips = tokens.groupby(["sentence", "candidate"])["clip"].first()
    target_words = set(items["word"])
    rows = items.to_dict("records")
    return items.assign(
        clip=[clips[row["sentence"], row["candidate"]] for row in rows],
        prompt=[_build_prompt(row["text"].split(), row["place"], target_words) for row in rows],
        letter="",
    )[_ITEM_COLUMNS]


def select_letter_items(tokens: pd.DataFrame, disputed_count: int, seed: int) -> pd.DataFrame:
    """Sample up to `disputed_count` tokens that a ruler scored as errors, one per word, and add controls.

    A control is a word that all rulers score as correct in every clip.
    """
    tokens = tokens[tokens["outcome"] != UNJUDGEABLE]
    tokens = tokens.assign(accuracy=tokens["outcome"] == CORRECT)
    items = tokens.groupby(["word", "letter", "text", "clip"])["accuracy"].mean().reset_index()  # mean over rulers
    items = items.sample(frac=1, random_state=seed)

    disputed = items[items["accuracy"] < 1].drop_duplicates("word").head(disputed_count)
    controls = items[items.groupby("word")["accuracy"].transform("min") == 1]
    controls = controls.drop_duplicates("word").head(_compute_control_count(len(disputed)))
    items = pd.concat(
        [
            disputed.assign(group=np.where(disputed["accuracy"] > 0, "rulers disagree", "wrong")),
            controls.assign(group=CONTROL),
        ]
    )

    return _add_letter_prompts(items)


def select_state_items(tokens: pd.DataFrame, item_count: int, seed: int) -> pd.DataFrame:
    """Sample up to `item_count` target words of `experiment=finetune`, whatever their scores, and add controls.

    Each word occurs once, alternately from the released and the trained voice, and that state is its group. A control
    is a word of another letter that all rulers score as correct in every clip.
    """
    tokens = tokens[tokens["state"].isin([RELEASED, TRAINED])].sample(frac=1, random_state=seed)
    is_compared = tokens["target"] if tokens["target"].any() else pd.Series(True, tokens.index)
    words = tokens[is_compared].drop_duplicates("word").head(item_count).sort_values(["letter", "position"])
    states = words[["text", "letter"]].assign(state=np.resize([RELEASED, TRAINED], len(words)))
    compared = states.merge(tokens).drop_duplicates("word")
    is_always_correct = (tokens["outcome"] == CORRECT).groupby(tokens["word"]).transform("all")
    controls = tokens[is_always_correct & ~tokens["target"] & ~tokens["word"].isin(words["word"])]
    controls = controls.drop_duplicates("word").head(_compute_control_count(len(compared)))
    return _add_letter_prompts(pd.concat([compared.assign(group=compared["state"]), controls.assign(group=CONTROL)]))


def _add_letter_prompts(items: pd.DataFrame) -> pd.DataFrame:
    prompts = []
    for item in items.itertuples():
        words = extract_words_and_numbers(item.text)
        prompts.append(_build_prompt(words, words.index(item.word), {item.word}))
    return items.assign(prompt=prompts)[_ITEM_COLUMNS]


def _compute_control_count(disputed_count: int) -> int:
    return max(round(_CONTROLS_PER_DISPUTED_ITEM * disputed_count), _MIN_CONTROL_COUNT)


def _build_prompt(words: list[str], target_index: int, masked_words: set[str]) -> str:
    """Blank the word at `target_index`, and mask `masked_words` so that no prompt reveals an item's answer."""
    prompt_words = [_MASK_PLACEHOLDER if word in masked_words else word for word in words]
    prompt_words[target_index] = _TARGET_PLACEHOLDER
    return " ".join(prompt_words)


def is_answer_correct(word: str, letter: str, answer: str, language: str) -> bool:
    """Return whether `answer` is `word` or a homophone, or, if `letter` is not empty, has that letter's phones."""
    answer = " ".join(extract_words_and_numbers(answer, language))
    if answer.replace(" ", "") == word:
        return True
    if not has_unspaced_script(word) and are_homophones(word, answer, language):
        return True
    if not letter:
        return False
    letter_span = next(span for span in find_word_spans(word, language) if span.letter == letter)
    answer_phones = phonemize_text(answer, language).phones
    alignment = align_phones(phonemize_text(word, language).phones, answer_phones)
    return get_aligned_phones(letter_span.indices, alignment, answer_phones) == letter_span.phones
