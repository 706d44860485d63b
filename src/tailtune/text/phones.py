"""The common phone segmentation in which expected and recognized phones are compared.

A phone is a consonant or affricate with its modifiers, or a run of vowels. Stress is dropped. espeak's compound
labels (`ɑːɹ`, `əl`) are split, so that the consonant inside can be scored.
"""

import unicodedata
from functools import cache

import regex

VOWELS = "aeiouyæɐɑɒɔəɘɚɛɜɝɞɤɨɪɯɵɶʉʊʌʏøœᵻε"
_MODIFIERS = r"(?:(?![ˈˌ])[\p{M}\p{Lm}˞.\[^\"])*"
_PHONE = regex.compile(
    rf"(?:[{VOWELS}]{_MODIFIERS})+|(?:t\u0361?[ʃɕsʂS]|d\u0361?[ʒʑzʐZ]|ʈʂ|ɖʐ|pf|[\p{{L}}--\p{{Lm}}]){_MODIFIERS}",
    regex.V1,
)
# espeak prints its own ASCII name for a phone to which a language gives no IPA.
_IPA_REPLACEMENTS = {
    "r.": "ɽ", "s.": "ʂ", "z.": "ʐ", "t.": "ʈ", "d.": "ɖ", "n.": "ɳ", "l.": "ɭ", "[": "\u032a", "S": "ʃ", "Z": "ʒ",
    "g": "ɡ", "ʦ": "ts", "ʧ": "tʃ", "ʤ": "dʒ", "ʣ": "dz", "ʥ": "dʑ", "ʨ": "tɕ",
    "\u0361": "", "^": "", '"': "", ".": "",
}  # fmt: skip
_RELAXATION_TABLE = str.maketrans("ʈɖɳɭʂʐɽ", "tdnlszɾ", "ʰʱːˑ\u032a")


@cache
def split_label(label: str) -> tuple[tuple[str, int, int], ...]:
    """Split one NFD `label` into phones, each with its start and stop offsets in `label`."""
    return tuple((_normalize_phone(match[0]), *match.span()) for match in _PHONE.finditer(label))


def _normalize_phone(phone: str) -> str:
    for notation, ipa in _IPA_REPLACEMENTS.items():
        phone = phone.replace(notation, ipa)
    return unicodedata.normalize("NFC", phone)


@cache
def is_vowel(phone: str) -> bool:
    """Return whether the base character of `phone` is one of `VOWELS`."""
    return unicodedata.normalize("NFD", phone)[0] in VOWELS


def relax_phone(phone: str) -> str:
    """Remove aspiration, length, and dental or retroflex articulation from `phone`, for relaxed scoring."""
    return phone.translate(_RELAXATION_TABLE)
