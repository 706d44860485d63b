"""The allow-list for data that leaves the machine in a bundle or a wandb run.

Numbers, booleans and strings known to be public pass. Every other string is replaced by a pseudonym, so a new
setting or result is private by default. Pseudonyms are counters: a hash of a name could be reversed by guessing.
"""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from functools import cache, cached_property
from pathlib import Path
from typing import Any, get_args

import pandas as pd
import yaml
from huggingface_hub import constants as hub_constants

from tailtune.presets import CONFIG_DIRECTORY
from tailtune.probing.words import ZIPF_BAND, compute_zipf
from tailtune.settings import CorpusFormat, Settings
from tailtune.text.letters import extract_words
from tailtune.trees import convert_to_json

_BUILT_IN_VALUES = ("", "self-spoken", "finished", "speaker", "clip", "train", "evaluate", "job", "audit")
_PUBLIC_FORMATS = re.compile(
    r"""[0-9a-f]{16}(\+[0-9a-f]{16})*  # content digests
    | \d+\.\d+\.\d+ | espeak-ng\ [\d.]+  # versions
    | (cpu|cuda)\ (fp32|bf16)
    | LibriSpeech\ (dev|test|train)-(clean|other)(-\d+)?
    | FLEURS\ [a-z]{2,3}(_[a-z]{4})?_([a-z]{2}|419)\ (train|dev|test|dev\+test)""",
    re.VERBOSE,
)
_FORMATS_BY_KEY = {
    "_target_": re.compile(r"[A-Za-z_]\w*(\.[A-Za-z_]\w*)+"),
    "language": re.compile(r"[a-z]{2,3}(-[a-z0-9]{1,10}){0,3}"),
}
_COQUI_MODEL = re.compile(r"tts_models(/|--)[a-z]{2,3}(-[A-Za-z]+)?\1[\w-]+\1vits[\w-]*")
_KEY_FORMAT = re.compile(r"[A-Za-z_]\w*|\d+", re.ASCII)
_LABEL_SEPARATOR = re.compile(r"[\W_]+")

# Summary entries whose strings tailtune generates: phones, enumerations, versions and digests.
_GENERATED_ENTRIES = frozenset(
    [
        "bounded",
        "dropped_punctuation",
        "excluded",
        "failing_letters",
        "kept",
        "kept_rows",
        "losses",
        "missing_row_letters",
        "missing_rows",
        "modules",
        "sha256",
        "sound",
        "sounds",
        "time",
        "verdict",
        "versions",
        "voice_parts",
        "wandb_id",
    ]
)
_ENTRIES_KEYED_BY_NAME = frozenset(["floors", "other_rulers", "speakers"])
_GENERATED_RESULT_COLUMNS = frozenset(
    [
        "band",
        "bounded",
        "candidates",
        "clusters",
        "frame",
        "heard_instead",
        "kept",
        "kept_rows",
        "letter",
        "letters",
        "limit",
        "measure",
        "note",
        "position",
        "relaxed_verdict",
        "released",
        "remedy",
        "row",
        "seed/rotation",
        "trained",
        "verdict",
    ]
)
_GENERATED_TOKEN_COLUMNS = frozenset(
    [
        "expected",
        "frame",
        "heard",
        "letter",
        "outcome",
        "position",
        "recogniser",
        "remedy",
        "spelling",
        "split",
        "state",
    ]
)


class Anonymizer:
    """Replaces private strings with `private-1`, `private-2` and so on. One instance maps equal strings equally."""

    def __init__(self) -> None:
        self._pseudonyms: dict[str, str] = {}

    def get_pseudonym(self, text: str) -> str:
        """Return the pseudonym of `text`, assigning the next number on its first occurrence."""
        return self._pseudonyms.setdefault(text, f"private-{len(self._pseudonyms) + 1}")

    def anonymize_name(self, name: str) -> str:
        """Return `name` if it is a preset value, a hub model, a digest or one symbol, and otherwise its pseudonym."""
        return name if self._is_public_name(name) else self.get_pseudonym(name)

    def is_public_label(self, label: str) -> bool:
        """Return whether `label`, such as `recipe-rows_seed-0`, consists of numbers and parts of public names."""
        parts = _LABEL_SEPARATOR.split(label)
        return self._is_public_name(label) or all(
            part in self._public_label_parts or _is_symbol(part) or re.fullmatch(r"\d+e?", part) for part in parts
        )

    def anonymize_config(self, config: Mapping[str, Any]) -> dict[str, Any]:
        """Return a job's config, or the `setup` of its summary, without paths and free text."""
        return self._anonymize_value(convert_to_json(config), "", frozenset())

    def anonymize_summary(self, summary: Mapping[str, Any]) -> dict[str, Any]:
        """Return a run's summary or results, or a floor's header, without paths, names and free text."""
        anonymized = self._anonymize_value(convert_to_json(summary), "", _GENERATED_ENTRIES)
        if "setup" in summary:
            anonymized["setup"] = self.anonymize_config(summary["setup"])
        if regression := summary.get("gate", {}).get("fault"):
            ruler, _, cause = regression.removeprefix("under ").rpartition(", ")
            anonymized["gate"]["fault"] = f"under {self.anonymize_name(ruler)}, {cause}"
        return anonymized

    def anonymize_metric_name(self, name: str) -> str:
        """Anonymize the ruler in a metric name of the form `ruler/arm_10/gain` or `ruler/letter_m/gain`."""
        match = re.fullmatch(r"(.+)(/(?:arm|letter)_[^/]+/[^/]+)", name)
        return self.anonymize_name(match[1]) + match[2] if match else name

    def anonymize_result_tables(self, tables: Mapping[str, pd.DataFrame]) -> dict[str, pd.DataFrame]:
        """Return a report's tables with private labels replaced. Tables that list words are omitted."""

        def anonymize_cell(value: Any) -> Any:
            return self.get_pseudonym(value) if isinstance(value, str) and not self.is_public_label(value) else value

        anonymized = {}
        for name, table in tables.items():
            if table.columns.intersection(["word", "text"]).empty:
                columns = table.columns.difference(list(_GENERATED_RESULT_COLUMNS))
                anonymized[name] = table.assign(**{column: table[column].map(anonymize_cell) for column in columns})
        return anonymized

    def anonymize_tokens(self, tokens: pd.DataFrame, public_probe_words: bool = False) -> pd.DataFrame:
        """Return a token table that gives the same metrics, without transcripts, speakers or recording ids.

        Probe words and their carrier phrases are kept only if `public_probe_words`.
        """
        if tokens.empty:  # a run that only added a symbol
            return tokens
        public_columns = _GENERATED_TOKEN_COLUMNS | {"ruler"}
        if "ruler" in tokens:
            tokens = tokens.assign(ruler=tokens["ruler"].map(cache(self.anonymize_name)))
        if "sentence" in tokens:  # the word verifier's table
            # A repeated pseudonym or an exact Zipf value would identify a word.
            # Rounding down to a multiple of 0.5 preserves the bands.
            tokens = tokens.assign(word=tokens["place"].astype(str), zipf=tokens["zipf"] * 2 // 1 / 2)
            tokens = tokens.assign(written="", transcript="")
        elif "split" not in tokens:  # a floor's table, whose row order would reveal the transcripts' consonants
            tokens = tokens.drop(columns=["word", "clip"])
            tokens = tokens.sort_values(list(tokens.columns), ignore_index=True)
        elif public_probe_words:
            public_columns |= {"word", "text", "clip"}
        else:
            tokens = tokens.assign(seed=0)  # each seed is a hash of its text
        text_columns = tokens.select_dtypes(exclude=["number", "bool"]).columns
        private_columns = text_columns.difference(list(public_columns))
        return tokens.assign(**{column: _replace_with_ranks(tokens[column]) for column in private_columns})

    def _anonymize_value(
        self, value: Any, config_key: str, exempt_keys: frozenset[str], is_argument: bool = False
    ) -> Any:
        """Anonymize the JSON `value` of `config_key`. `is_argument` is True inside the arguments of a `_target_`."""
        if config_key in exempt_keys:
            return value
        if isinstance(value, list):
            if config_key == "skipped":  # messages that quote paths and transcripts
                return len(value)
            return [self._anonymize_value(item, config_key, exempt_keys, is_argument) for item in value]
        if isinstance(value, dict):
            return self._anonymize_mapping(value, config_key, exempt_keys, is_argument)
        if value is None or isinstance(value, int | float):
            return value
        if config_key in _FORMATS_BY_KEY and _FORMATS_BY_KEY[config_key].fullmatch(str(value)):
            return str(value)
        return self.anonymize_name(str(value))

    def _anonymize_mapping(
        self, mapping: dict[str, Any], config_key: str, exempt_keys: frozenset[str], is_argument: bool
    ) -> dict[str, Any]:
        # The keys of a mapping that is passed to a component are data, such as speaker names, and not parameters.
        is_component = "_target_" in mapping
        has_data_keys = config_key in _ENTRIES_KEYED_BY_NAME or (is_argument and not is_component)
        anonymized = {}
        for child_key, child in mapping.items():
            is_parameter = not has_data_keys and _KEY_FORMAT.fullmatch(child_key)
            public_key = child_key if is_parameter else self.anonymize_name(child_key)
            anonymized[public_key] = self._anonymize_value(child, child_key, exempt_keys, is_argument or is_component)
        return anonymized

    def _is_public_name(self, name: str) -> bool:
        if _is_symbol(name) or _PUBLIC_FORMATS.fullmatch(name):
            return True
        if _COQUI_MODEL.fullmatch(name) and not Path(name).exists():
            return True
        # The word verifier joins the names of its voices with "+".
        return all(part.removeprefix("kokoro-") in self._public_names for part in name.split("+"))

    @cached_property
    def _public_names(self) -> frozenset[str]:
        return _load_shipped_names() | frozenset(_list_cached_hub_names())

    @cached_property
    def _public_label_parts(self) -> frozenset[str]:
        return frozenset(part for name in self._public_names for part in _LABEL_SEPARATOR.split(name))


def has_public_probe_words(texts: Iterable[str], language: str, config: Mapping[str, Any]) -> bool:
    """Return whether the probe `texts` come from wordfreq's public list, and not from `probe.word_list`.

    The config of an older Python run does not record the word list, so the frequency of each word is checked too.
    """
    if (config.get("probe") or {}).get("word_list"):
        return False
    words = {word for text in texts for word in extract_words(text)}
    return all(compute_zipf(word, language) >= ZIPF_BAND[0] for word in words)


def _replace_with_ranks(values: pd.Series) -> pd.Series:
    """Return pseudonyms that sort like `values`, so that seeded resampling is unchanged. Empty strings are kept."""
    ranks, unique_values = pd.factorize(values, sort=True)
    width = len(str(len(unique_values)))
    pseudonyms = f"{values.name}-" + pd.Series(ranks + 1, values.index).astype(str).str.zfill(width)
    return pseudonyms.where(values != "", "")


def _is_symbol(text: str) -> bool:
    """Return whether `text` is at most one character with its combining marks."""
    return all(unicodedata.category(character).startswith("M") for character in text[1:])


@cache
def _load_shipped_names() -> frozenset[str]:
    """Return the names, keys and values of the shipped presets, and the choices of each setting."""
    names = {*_BUILT_IN_VALUES, *get_args(CorpusFormat)}
    for path in CONFIG_DIRECTORY.rglob("*.yaml"):
        names.update([path.stem, path.parent.name])
        events = yaml.parse(path.read_text(encoding="utf-8"))
        names.update(event.value for event in events if isinstance(event, yaml.ScalarEvent))
    for model in Settings.__subclasses__():
        for field in model.model_fields.values():
            names.update(choice for choice in get_args(field.annotation) if isinstance(choice, str))
    return frozenset(names | {name.rpartition("/")[2] for name in names})


def _list_cached_hub_names() -> Iterator[str]:
    """Yield the names of the repositories and model files in the hub cache.

    `owner/model` has the syntax of a relative path, so the cache decides: it has every hub model that a run loaded.
    """
    for repository_directory in Path(hub_constants.HF_HUB_CACHE).glob("*--*--*"):
        _, owner, name = repository_directory.name.split("--", 2)
        yield from (f"{owner}/{name}", name, name.removeprefix("mms-tts-"))
        for snapshot_directory in repository_directory.glob("snapshots/*"):
            for path in snapshot_directory.rglob("*"):
                if path.suffix in (".onnx", ".ckpt", ".bin"):
                    yield from (path.stem, f"{owner}/{name}/{path.relative_to(snapshot_directory).as_posix()}")
