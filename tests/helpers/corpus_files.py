"""Audio files and transcripts of small corpora."""

import av
import numpy as np
import soundfile

SAMPLE_RATE = 16_000
TONE_HZ = 440
TEXTS = ["A kettle boils slowly today.", "Come in, please.", "Nobody saw the train."]
QUOTED_TEXTS = {"a": 'He said "go', "b": "Café, then tea.", "é": '"Stop", she said; twice.'}  # by file stem


def make_tone(seconds=2.0, sample_rate=SAMPLE_RATE):
    time = np.arange(int(seconds * sample_rate)) / sample_rate
    return (0.3 * np.sin(2 * np.pi * TONE_HZ * time)).astype(np.float32)


TONE = make_tone()


def make_tone_bursts(seed):
    """Return 1 s at 16 kHz of overlapping tone bursts, whose spectrum changes over time as that of speech does."""
    rng = np.random.default_rng(seed)
    time = np.arange(SAMPLE_RATE, dtype=np.float32) / SAMPLE_RATE
    frequencies = np.exp(rng.uniform(np.log(200), np.log(3400), (80, 1))).astype(np.float32)
    centers = rng.uniform(0.1, 0.9, (80, 1)).astype(np.float32)
    exponents = np.minimum(((time - centers) / 0.05) ** 2, 50)  # denormal numbers are slow
    return (0.03 * np.exp(-exponents) * np.sin(2 * np.pi * frequencies * time)).sum(axis=0)


def write_tone(path, samples=TONE, subtype=None, sample_rate=SAMPLE_RATE):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, samples, sample_rate, subtype)
    return path


def encode_tone(path, codec, container_format, options=None):
    with av.open(path, "w", container_format, container_options=options) as container:
        stream = container.add_stream(codec, SAMPLE_RATE, layout="mono")
        frame = av.AudioFrame.from_ndarray(TONE[None], "flt", "mono")
        frame.sample_rate = SAMPLE_RATE
        frame.pts = 0
        container.mux([*stream.encode(frame), *stream.encode(None)])


def write_utf8(path, text):
    """Write `text` without translating its line endings, and return `path`."""
    path.write_bytes(text.encode())
    return path


def write_corpus(root, metadata, audio_directory="wavs"):
    """Write `metadata.csv`, and the recordings `0.wav` to `2.wav`."""
    for index in range(len(TEXTS)):
        write_tone(root / audio_directory / f"{index}.wav")
    write_utf8(root / "metadata.csv", metadata)
    return root


def write_fleurs(root, text, clips):
    """Write the FLEURS splits dev and test, each with one of the two `clips`."""
    for split, clip in zip(("dev", "test"), clips, strict=True):
        write_tone(root / "audio" / split / f"{split}.wav", clip)
        write_utf8(root / f"{split}.tsv", f"1\t{split}.wav\t{text}\tx\tx\t{len(clip)}\tMALE\n")
    return root


def format_rows(template, header=""):
    """Fill `{id}` and `{text}` in `template` for each of `TEXTS`."""
    rows = [template.format(id=index, text=text) for index, text in enumerate(TEXTS)]
    return "\n".join([header, *rows])


def get_texts(utterances):
    return [utterance.text for utterance in utterances]


def get_texts_by_stem(corpus):
    """Return the texts by audio file stem, after asserting that every row was parsed and has its recording."""
    assert not corpus.problems
    assert all(utterance.audio.is_file() for utterance in corpus.utterances)
    return {utterance.audio.stem: utterance.text for utterance in corpus.utterances}
