from tailtune.probing.normalization import create_normalizer


def test_normalizer_preserves_devanagari_vowel_signs():
    normalize_text = create_normalizer("hi", "")
    assert normalize_text("किताब, 12 कुतुब।") == ["किताब", "12", "कुतुब"]
