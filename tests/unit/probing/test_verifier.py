import numpy as np

from helpers.verifier_inputs import create_offline_settings, create_scripted_recognizers
from tailtune.compute import CPU_FP32
from tailtune.corpora.audio import write_audio
from tailtune.corpora.base import Utterance
from tailtune.probing.sentences import Sentence
from tailtune.probing.verifier import Verifier
from tailtune.storage.cache import Cache


def test_verifier_transcribes_clip_longer_than_window_in_segments(tmp_path):
    sample_count = 50 * 16000
    write_audio(tmp_path / "long.wav", 0.1 * np.random.default_rng(0).standard_normal(sample_count), 16000)
    sentence = Sentence(Utterance("1", "hello hello", tmp_path / "long.wav"), ("hello", "hello"), rare_share=1.0)
    recognizers = create_scripted_recognizers()
    recognizers["C"].transcript = "hello"
    spellings = create_offline_settings(tmp_path).spellings
    verifier = Verifier(recognizers, [sentence], "en-us", spellings, CPU_FP32, Cache(tmp_path / "cache"))

    tokens = verifier.score_human_clips()

    assert len(recognizers["C"].sample_counts) == 2
    assert sum(recognizers["C"].sample_counts) == sample_count
    assert tokens.query("recogniser == 'C'")["heard"].tolist() == [True, True]
