"""Token tables of the word verifier, built from scripted transcripts."""

import pandas as pd

from tailtune.text.word_alignment import align_words


def build_word_tokens(sentences, zipf=2.0):
    """Build a token table in which every word has the Zipf value `zipf`.

    Each sentence is a tuple: its text, the transcripts of its human recording, and those of each candidate. The
    transcripts of one clip are one string, "A/B/C", with a part for each recognizer.
    """
    rows = []
    for sentence_index, (text, *clips) in enumerate(sentences):
        words = text.split()
        for candidate, transcripts in enumerate(clips):
            for role, transcript in zip("ABC", transcripts.split("/"), strict=True):
                alignment = align_words(words, transcript.split())
                rows += [
                    {
                        "sentence": sentence_index,
                        "text": text,
                        "place": word_index,
                        "word": word,
                        "zipf": zipf,
                        "rare_share": sentence_index % 4 / 4,
                        "candidate": candidate,
                        "recogniser": role,
                        "heard": is_correct,
                    }
                    for word_index, (word, (is_correct, _)) in enumerate(zip(words, alignment, strict=True))
                ]
    return pd.DataFrame(rows)
