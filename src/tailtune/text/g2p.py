"""Grapheme-to-phoneme conversion, by the espeak-ng that `espeakng-loader` ships."""

import re
import threading
import unicodedata
from dataclasses import dataclass
from functools import cache, lru_cache

import espeakng_loader
from phonemizer.backend.espeak.wrapper import EspeakWrapper

from tailtune.errors import UserError
from tailtune.text.phones import split_label

PHONEME_BLOCK = re.compile(r"\[\[(.*?)\]\]")
_CLAUSE_END = re.compile(r"(?<!\b[Mm]r)(?<!\b[Mm]rs)(?<!\b[Dd]r)([.,;:!?])[.,;:!?]*[\"'”’»)\]]*(?:\s+|$)")
_LANGUAGE_FLAG = re.compile(r"\([a-z][a-z0-9-]*\)")
_ASCII_TO_IPA = str.maketrans("g'", "ɡˈ")  # ASCII homoglyphs that users type in `[[…]]`
_BACKEND_LOCK = threading.Lock()


@dataclass(frozen=True)
class Phonemization:
    """The result of phonemizing one text.

    `symbols` is the IPA string in NFD, with stress, spaces and clause marks, as a phoneme voice takes it. `phones`
    is the same in the common segmentation, and `extents` gives each phone's slice of `symbols`.
    """

    symbols: str
    phones: tuple[str, ...]
    extents: tuple[tuple[int, int], ...]
    has_language_switch: bool  # espeak switched to another language for some word


@cache
def _load_backend(language: str) -> EspeakWrapper:
    """Load the backend of `language` once per process, since each instance copies the library and is never freed."""
    EspeakWrapper.set_library(espeakng_loader.get_library_path())
    EspeakWrapper.set_data_path(espeakng_loader.get_data_path())
    backend = EspeakWrapper()
    voices = [voice for voice in backend.available_voices() if not voice.identifier.startswith("mb")]
    # Piper names espeak's voice files, where `en` is British English and `fr` is `fr-fr`.
    languages_by_file = {re.split(r"[/\\]", voice.identifier)[-1].lower(): voice.language for voice in voices}
    try:
        backend.set_voice(languages_by_file.get(language.lower(), language.lower()))
    except RuntimeError:
        raise UserError(f"espeak-ng has no language {language!r}. Use one of its codes, such as en-us or hi.") from None
    return backend


def find_voice_file(name: str) -> str | None:
    """Return the file name of the espeak-ng voice `name`, which `phonemize_text` accepts as a language, or None.

    `name` is a path (`roa/fr`), file name (`fr`), display name or language code (`fr-fr`), with any `+variant`.
    """
    base_name = name.partition("+")[0].lower().replace("\\", "/")
    files_by_name: dict[str, str] = {}
    files_by_language: dict[str, str] = {}
    for voice in _load_backend("en-us").available_voices():
        path = voice.identifier.lower().replace("\\", "/")
        if not path.startswith("mb"):
            file_name = path.rpartition("/")[2]
            files_by_name |= dict.fromkeys([path, file_name, voice.name.lower()], file_name)
            files_by_language.setdefault(voice.language.lower(), file_name)
    return files_by_name.get(base_name, files_by_language.get(base_name))


def get_g2p_version() -> str:
    """Return the name and version of the phonemizer, such as "espeak-ng 1.52.0"."""
    return "espeak-ng " + ".".join(map(str, _load_backend("en-us").version))


def get_base_language(language: str) -> str:
    """Return the primary subtag of `language` in lower case: `en` for `en-us`."""
    return re.split(r"[-_]", language.lower())[0]


@lru_cache(maxsize=20_000)
def phonemize_text(text: str, language: str) -> Phonemization:
    """Phonemize `text`. The content of a `[[…]]` block is taken as phone symbols, as in Piper's runtime."""
    labels: list[str] = []
    has_language_switch = False
    for index, part in enumerate(PHONEME_BLOCK.split(unicodedata.normalize("NFC", text))):
        is_phoneme_block = index % 2 == 1
        if is_phoneme_block:
            labels.extend(re.split("( )", part.strip().translate(_ASCII_TO_IPA)))
            continue
        if labels and part[:1].isspace():
            labels.append(" ")
        pieces = _CLAUSE_END.split(part)  # clauses alternate with their punctuation marks
        for clause, punctuation in zip(pieces[::2], [*pieces[1::2], ""], strict=True):
            with _BACKEND_LOCK:
                flagged_ipa = _load_backend(language).text_to_phonemes(clause)
            ipa, flag_count = _LANGUAGE_FLAG.subn("", flagged_ipa)
            has_language_switch |= flag_count > 0
            labels.extend(ipa.strip().replace(" ", "_ _").split("_"))
            if punctuation:
                labels.extend([punctuation, " "])
            elif clause[-1:].isspace() and ipa.strip():
                labels.append(" ")
    return _build_phonemization(labels, has_language_switch)


def are_homophones(first: str, second: str, language: str) -> bool:
    """Return whether two spellings have the same non-empty phone sequence, as "stile" and "style" do."""
    phones = phonemize_text(second, language).phones
    return bool(phones) and phones == phonemize_text(first, language).phones


def _build_phonemization(labels: list[str], has_language_switch: bool) -> Phonemization:
    """Concatenate espeak's `labels` without leading, repeated or trailing spaces, and split them into phones."""
    symbols = ""
    phones = []
    extents = []
    for label in labels:
        if label == " " and symbols[-1:] in ("", " "):
            continue
        label = unicodedata.normalize("NFD", label)
        for phone, start, stop in split_label(label):
            phones.append(phone)
            extents.append((len(symbols) + start, len(symbols) + stop))
        symbols += label
    return Phonemization(symbols.rstrip(), tuple(phones), tuple(extents), has_language_switch)
