"""Distinctive features of IPA segments, for measuring the articulatory distance between two phones.

The features and their values follow PanPhon's system (Mortensen et al., 2016), without its two tone features.
A feature is +1 (present), −1 (absent) or 0 (unspecified).
"""

import unicodedata
from functools import cache

import numpy as np
import regex

# Manners of articulation. Together, these classes contain every known segment.
_PLOSIVES = "pbtdʈɖcɟkɡqɢ"
_IMPLOSIVES = "ɓɗʄɠʛ"
_CLICKS = "ʘǀǃǂǁ"
_FRICATIVES = "ɸβfvθðszɬɮʃʒʂʐɕʑɧçʝxɣχʁħʕ"
_NASALS = "mɱnɳɲŋɴ"
_TRILLS_AND_FLAPS = "ʙrʀɾɽɺ"
_LATERAL_APPROXIMANTS = "lɫɭʎʟ"
_CENTRAL_APPROXIMANTS = "ʋɹɻjɥɰwʍ"
_GLOTTALS = "ʔhɦ"
_VOWELS = "iyɨʉɯuɪʏʊeøɘɵɤoəɛœɜɞʌɔæɐaɶɑɒ"

_OBSTRUENTS = _PLOSIVES + _IMPLOSIVES + _CLICKS + _FRICATIVES
_LIQUIDS = _TRILLS_AND_FLAPS + _LATERAL_APPROXIMANTS
_SONORANT_CONSONANTS = _NASALS + _LIQUIDS + _CENTRAL_APPROXIMANTS + _GLOTTALS
_CONSONANTS = _OBSTRUENTS + _SONORANT_CONSONANTS
_SEGMENTS = _CONSONANTS + _VOWELS
_VOICELESS_OBSTRUENTS = "ptʈckq" + "ɸfθsɬʃʂɕɧçxχħ" + _CLICKS

# Places of articulation.
_LABIALS = "pbɓʘɸβfvmɱʙʋ"
_DENTALS_AND_ALVEOLARS = "tdɗǀǃǁθðszɬnrɾɺlɫɹ"
_POSTERIOR_CORONALS = "ʈɖǂɮʃʒʂʐɕʑɧɳɽɭʎɻ"
_PALATALS = "cɟʄçʝɲj"
_VELARS = "kɡɠxɣŋʟɰ"
_UVULARS = "qɢʛχʁɴʀ"
_PHARYNGEALS = "ħʕ"
_ROUNDED_GLIDES = "ɥwʍ"

_CORONALS = _DENTALS_AND_ALVEOLARS + _POSTERIOR_CORONALS
_WITHOUT_TONGUE_HEIGHT = "ɬɮɱʋʙrɾɽɺɭ"


def _exclude(segments: str, excluded: str) -> str:
    return "".join(segment for segment in segments if segment not in excluded)


_VOICED = _exclude(_SEGMENTS, _VOICELESS_OBSTRUENTS + "ʍʔh")

# The segments for which each feature is +1. It is −1 for all others, unless `_UNSPECIFIED` lists them.
_NATURAL_CLASSES = {
    "syllabic": _VOWELS,
    "sonorant": _SONORANT_CONSONANTS + _VOWELS,
    "consonantal": _OBSTRUENTS + _NASALS + _LIQUIDS + "hɦ",
    "continuant": _FRICATIVES + _LIQUIDS + _CENTRAL_APPROXIMANTS + "hɦ" + _VOWELS,
    "delayed_release": "ɬɮɕʑɧ",
    "lateral": _LATERAL_APPROXIMANTS + "ɬɮɺǁ",
    "nasal": _NASALS,
    "strident": "fvszʃʒʂʐɕʑχʁ",
    "voiced": _VOICED,
    "spread_glottis": "",
    "constricted_glottis": _IMPLOSIVES + "ʔ",
    "anterior": _exclude(_LABIALS, "ʘ") + _DENTALS_AND_ALVEOLARS,
    "coronal": _CORONALS,
    "distributed": "θðʃʒɕʑɧʎǀǂ",
    "labial": _LABIALS + _ROUNDED_GLIDES + "yʉuɵɞ",
    "high": _PALATALS + _VELARS + _CLICKS + _ROUNDED_GLIDES + "ɕʑɧʎɹ" + "iyɨʉɯuɪʏʊ",
    "low": _PHARYNGEALS + "æaɶɑɒ",
    "back": _VELARS + _UVULARS + _PHARYNGEALS + _GLOTTALS + "wʍ" + "ɨʉɯuʊɤoəɜʌɔaɑɒ",
    "round": _ROUNDED_GLIDES + "ɹ" + "yʉuʏʊøɵoœɞɔɶɒ",
    "velaric": _CLICKS,
    "tense": "ɥɰ" + _exclude(_VOWELS, "ɯɪʏʊəɛœɜɞɔ"),
    "long": "",
}
_UNSPECIFIED = {
    "delayed_release": _exclude(_LIQUIDS, "l") + "ɱʋɥɰ" + "ʉɘɵɤɞɑ",
    "anterior": "ʘ" + _VOWELS,
    "distributed": _exclude(_SEGMENTS, _CORONALS) + "ɳ",
    "high": _WITHOUT_TONGUE_HEIGHT,
    "low": _WITHOUT_TONGUE_HEIGHT,
    "tense": _exclude(_CONSONANTS, "ɥɰ"),
}
FEATURE_NAMES = tuple(_NATURAL_CLASSES)

# For each diacritic, the segments that it can modify and the feature values that it sets.
# A secondary articulation leaves `back` at the value of the primary one.
_DIACRITICS = {
    "ʰ": (_PLOSIVES + _VOICELESS_OBSTRUENTS, {"spread_glottis": 1}),
    "ʼ": (_VOICELESS_OBSTRUENTS, {"constricted_glottis": 1}),
    "ʲ": (_exclude(_CONSONANTS, "jɥ"), {"high": 1}),
    "ʷ": (_exclude(_CONSONANTS, _ROUNDED_GLIDES), {"high": 1, "round": 1}),
    "ˠ": (_exclude(_SEGMENTS, _VELARS), {"high": 1}),
    "ˤ": (_exclude(_SEGMENTS, _PHARYNGEALS + "ʔ"), {"low": 1}),
    "ː": (_SEGMENTS, {"long": 1}),
    "\N{COMBINING BRIDGE BELOW}": ("tdszɬnrl", {"distributed": 1}),  # dental
    "\N{COMBINING RING BELOW}": (_SONORANT_CONSONANTS + _VOWELS, {"voiced": -1}),
    "\N{COMBINING TILDE}": (_VOICED, {"nasal": 1}),
    "\N{COMBINING VERTICAL LINE BELOW}": (_exclude(_SONORANT_CONSONANTS + _FRICATIVES, "ʔɬɮɕʑɧ"), {"syllabic": 1}),
    "\N{COMBINING INVERTED BREVE BELOW}": (_VOWELS, {"syllabic": -1}),
}
_SEGMENT_PATTERN = regex.compile(f"([{_SEGMENTS}])([{''.join(_DIACRITICS)}]*)")


@cache
def compute_feature_vector(phone: str) -> np.ndarray | None:
    """Return the mean values of `FEATURE_NAMES` over the segments of `phone`, or None if it has no known segment.

    An affricate such as `tʃ` counts as two segments. Unknown characters and inapplicable diacritics are ignored.
    """
    # NFD separates the diacritics from their segments, but would also split ç, which is a segment.
    decomposed = unicodedata.normalize("NFD", phone).replace("c\N{COMBINING CEDILLA}", "ç")
    vectors = [_compute_segment_features(*match) for match in _SEGMENT_PATTERN.findall(decomposed)]
    return np.mean(vectors, axis=0) if vectors else None


def _compute_segment_features(segment: str, diacritics: str) -> list[int]:
    features = {name: 1 if segment in members else -1 for name, members in _NATURAL_CLASSES.items()}
    features |= {name: 0 for name, members in _UNSPECIFIED.items() if segment in members}
    for diacritic in diacritics:
        modifiable_segments, values = _DIACRITICS[diacritic]
        if segment in modifiable_segments:
            features |= values
    return list(features.values())
