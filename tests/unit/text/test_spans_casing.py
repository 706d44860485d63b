from tailtune.text.spans import find_text_spans


def test_find_text_spans_lowercases_turkish_dotless_i():
    assert {span.word for span in find_text_spans("Ilık KIŞ İzmir", "tr")} == {"ılık", "kış", "izmir"}
