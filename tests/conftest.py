"""Fixtures that the test files share. Imports are local, so that a test loads only what it uses."""

import os
from pathlib import Path

import pytest
from hypothesis import settings

os.environ["WANDB_MODE"] = "offline"
os.environ["WANDB_ERROR_REPORTING"] = "false"
if "PYTEST_XDIST_WORKER" in os.environ:  # divide the cores among the xdist processes
    os.environ["OMP_NUM_THREADS"] = str(max(os.cpu_count() // int(os.environ["PYTEST_XDIST_WORKER_COUNT"]), 1))
os.environ.pop("WANDB_API_KEY", None)
settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")
pytest.register_assert_rewrite("helpers.commands")


def pop_job_fields(overrides):
    """Remove the fields of `Job` from `overrides`, and return them."""
    from tailtune.settings import Job

    return {name: overrides.pop(name) for name in Job.model_fields if name in overrides}


@pytest.fixture(scope="session")
def data():
    """Return the directory of real test data, which `TAILTUNE_TEST_DATA` names."""
    if not os.environ.get("TAILTUNE_TEST_DATA"):
        pytest.skip("TAILTUNE_TEST_DATA does not name the directory with speech/ and formats/")
    return Path(os.environ["TAILTUNE_TEST_DATA"])


@pytest.fixture(scope="session")
def cache_dir(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")


@pytest.fixture(scope="session")
def voice():
    """Load the default voice's real weights. A test that changes it takes `copy_with_rows` or a deep copy."""
    from tailtune.voices.load import load_voice

    return load_voice()


@pytest.fixture(scope="session")
def ruler():
    from tailtune.rulers.head import HeadRuler

    return HeadRuler()


@pytest.fixture(scope="session")
def scorer(ruler, cache_dir):
    from tailtune.compute import Compute
    from tailtune.probing.scoring import Scorer
    from tailtune.storage.cache import Cache

    return Scorer([ruler], "en-us", Compute.choose("cpu"), Cache(cache_dir))


@pytest.fixture(scope="session")
def word_selector(voice):
    from tailtune.probing.carrier_phrases import load_carrier_phrases
    from tailtune.probing.items import ProbeWordSelector
    from tailtune.probing.words import load_frequent_words

    return ProbeWordSelector(load_frequent_words("en-us"), "en-us", load_carrier_phrases("en-us"), voice.front_end)


@pytest.fixture(scope="session")
def make_job(cache_dir):
    """Return a factory of CPU jobs without wandb. Its keywords override fields of `Job`."""
    from tailtune.settings import Job

    def build_job(run_dir, **overrides):
        defaults = {"cache_dir": cache_dir, "logger": {"mode": "disabled"}, "trainer": {"accelerator": "cpu"}}
        return Job(run_dir=run_dir, **{**defaults, **overrides})

    return build_job


@pytest.fixture(scope="session")
def run_small_e2(voice, ruler, make_job):
    """Return a function that runs a small E2 on real weights. Keywords are fields of `Job` or E2's arguments."""
    from tailtune.settings import Probe, Recipe, SecondSpelling
    from tailtune.tasks.e2 import train_e2
    from tailtune.training.self_spoken import SelfSpoken

    def run_e2(run_dir, **overrides):
        job = make_job(run_dir, **pop_job_fields(overrides))
        arguments = {
            "voice": voice,
            "rulers": [ruler],
            "corpus": SelfSpoken(utterances=24, words=3),
            "intervention": SecondSpelling(letters=["m", "f"], counts=[0, 24]),
            "recipe": Recipe(updates=6, batch_size=4),
            "probe": Probe(selection_words=2, reserve_words=2, every=3),
        }
        return train_e2(job, **{**arguments, **overrides})

    return run_e2


@pytest.fixture(scope="session")
def e2_run(run_small_e2, tmp_path_factory):
    """Return the directory of a real-weights run that learns its symbol, logged to an offline wandb run."""
    from tailtune.settings import Probe, Recipe

    directory = tmp_path_factory.mktemp("runs") / "e2 é"
    probe = Probe(selection_words=3, reserve_words=6, every=30)
    run_small_e2(directory, recipe=Recipe(updates=60, batch_size=4), probe=probe, logger={"mode": "auto"})
    return directory


@pytest.fixture(scope="session")
def recordings(voice, word_selector, scorer, tmp_path_factory):
    """Return a corpus of eight short sentences with m and k, synthesized by the default voice."""
    from tailtune.corpora.audio import write_audio
    from tailtune.corpora.ljspeech import read_ljspeech
    from tailtune.training.self_spoken import SelfSpoken
    from tailtune.voices.base import Line

    directory = tmp_path_factory.mktemp("recordings")
    texts = [utterance.text for utterance in SelfSpoken(8, 3).generate(word_selector, {"m": "m", "k": "k"}).utterances]
    for index, audio in enumerate(voice.synthesize_batch(list(map(Line, texts)), scorer.compute).to_clips()):
        write_audio(directory / "wavs" / f"{index}.wav", audio, voice.sample_rate)
    (directory / "metadata.csv").write_text("".join(f"{index}|{text}\n" for index, text in enumerate(texts)))
    return read_ljspeech(directory)


@pytest.fixture
def small_discriminator(monkeypatch):
    """Reduce the VITS discriminator to one period and two layers per network."""
    from torch import nn
    from TTS.tts.layers.vits.discriminator import VitsDiscriminator

    def build_small_discriminator():
        discriminator = VitsDiscriminator(periods=(3,))
        for network, convolution_type in zip(discriminator.nets, (nn.Conv1d, nn.Conv2d), strict=True):
            network.convs = network.convs[:2]
            network.conv_post = convolution_type(network.convs[1].out_channels, 1, 1)
        return discriminator

    monkeypatch.setattr("tailtune.training.auxiliary.discriminator.VitsDiscriminator", build_small_discriminator)


@pytest.fixture(scope="session")
def tiny_inputs(tmp_path_factory):
    """Return a directory with a small random MMS voice, a short word list, and a corpus of noise recordings."""
    import numpy as np
    import soundfile

    from helpers import upstream
    from tailtune.probing.words import load_frequent_words

    directory = tmp_path_factory.mktemp("tiny")
    upstream.save_mms(directory / "voice")
    words = [word for word in load_frequent_words("en-us") if set(word) <= set("aeioumfnl") and len(word) < 8]
    (directory / "words.txt").write_text("\n".join(words[:200]))
    texts = ["my farm", "some fish", "from home", "firm form", "map of it", "fast time"]
    (directory / "corpus" / "wavs").mkdir(parents=True)
    for index in range(len(texts)):
        noise = np.random.default_rng(index).normal(0, 0.1, 40_000)
        soundfile.write(directory / "corpus" / "wavs" / f"{index}.wav", noise, 16_000)
    (directory / "corpus" / "metadata.csv").write_text("".join(f"{index}|{text}\n" for index, text in enumerate(texts)))
    return directory


@pytest.fixture(scope="session")
def tiny_voice(tiny_inputs):
    """Load a small random MMS voice that reads letters. A test that changes it takes a deep copy."""
    from tailtune.voices.load import load_voice

    return load_voice(tiny_inputs / "voice", "mms")


@pytest.fixture(scope="session")
def make_tiny_job(make_job, tiny_inputs):
    """Return a factory like `make_job`, in fp32 and with the cache that `HashRuler` needs."""

    def build_job(run_dir, **overrides):
        defaults = {"cache_dir": tiny_inputs / "cache", "trainer": {"accelerator": "cpu", "precision": "fp32"}}
        return make_job(run_dir, **{**defaults, **overrides})

    return build_job


@pytest.fixture(scope="session")
def run_tiny_e2(tiny_voice, tiny_inputs, make_tiny_job):
    """Return a function like `run_small_e2`, on `tiny_voice` and `HashRuler`."""
    from helpers.fakes import HashRuler
    from tailtune.settings import Probe, Recipe, SecondSpelling
    from tailtune.tasks.e2 import train_e2
    from tailtune.training.self_spoken import SelfSpoken

    def run_e2(run_dir, **overrides):
        job = make_tiny_job(run_dir, **pop_job_fields(overrides))
        arguments = {
            "voice": tiny_voice,
            "rulers": [HashRuler()],
            "corpus": SelfSpoken(utterances=6, words=2),
            "intervention": SecondSpelling(letters=["m"], counts=[4]),
            "recipe": Recipe(updates=4, batch_size=2),
            "probe": Probe(selection_words=1, reserve_words=1, every=2, word_list=tiny_inputs / "words.txt"),
        }
        return train_e2(job, **{**arguments, **overrides})

    return run_e2


@pytest.fixture(scope="module")
def stub_figures():
    """Write placeholder figure files in a test module. Rendering them takes much of a tiny run's time."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("matplotlib.figure.Figure.savefig", lambda _, file, **__: file.write(b"figure"))
        yield


@pytest.fixture(scope="session")
def tiny_commands(tiny_inputs):
    """Return command lines by task, on `tiny_inputs` and `HashRuler`. Add a `run_dir`."""
    shared = [
        "voice=mms",
        f"voice.source={tiny_inputs / 'voice'}",
        "ruler.wav2vec2._target_=helpers.fakes.HashRuler",
        f"probe.word_list={tiny_inputs / 'words.txt'}",
        f"cache_dir={tiny_inputs / 'cache'}",
        "trainer.accelerator=cpu",
        "trainer.precision=fp32",
        "logger=none",
    ]
    training = ["train", *shared, "recipe.updates=4", "recipe.batch_size=2", "intervention.letters=[m]"]
    training += ["probe.reserve_words=1", "probe.every=2", "trainer.checkpoint_every=2"]
    recordings = ["corpus=ljspeech", f"corpus.root={tiny_inputs / 'corpus'}"]
    return {
        "e2": [
            *training,
            "intervention.counts=[4]",
            "probe.selection_words=1",
            "corpus.utterances=6",
            "corpus.words=2",
        ],
        "e2_recordings": [*training, "intervention.counts=[4]", "probe.selection_words=1", *recordings],
        "e4": [
            *training,
            "experiment=e4_lost_rows",
            "intervention.utterances=4",
            "probe.selection_words=7",
            *recordings,
        ],
        "letters": ["evaluate", *shared, "probe.screening_words=1"],
    }
