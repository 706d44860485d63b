"""Benchmark of transcription by the verifier's two transformers models, against stock calls on one clip at a time."""

import time
from collections.abc import Callable
from itertools import batched

import numpy as np
import torch
import transformers
from workload import Workload

from tailtune.corpora.audio import ASR_SAMPLE_RATE, resample
from tailtune.probing.sentences import create_normalizer
from tailtune.recognisers.load import load_recognisers
from tailtune.text.word_alignment import align_words
from tailtune.voices.base import Line

# Returns Whisper's transcripts of all clips, followed by the CTC model's.
type Transcriber = Callable[[list[np.ndarray]], list[str]]

WHISPER_MODEL = "openai/whisper-base"
CTC_MODEL = "facebook/wav2vec2-base-960h"
CLIPS_PER_ROUND = 16


def create_stock_transcriber(device: torch.device, dtype: torch.dtype) -> Transcriber:
    """Load both models with transformers, and return a function that calls them on one clip at a time."""
    whisper = transformers.WhisperForConditionalGeneration.from_pretrained(WHISPER_MODEL, dtype=dtype).to(device)
    ctc = transformers.Wav2Vec2ForCTC.from_pretrained(CTC_MODEL, dtype=dtype).to(device)
    whisper_processor = transformers.AutoProcessor.from_pretrained(WHISPER_MODEL)
    ctc_processor = transformers.AutoProcessor.from_pretrained(CTC_MODEL)

    @torch.inference_mode()
    def transcribe_clips(clips: list[np.ndarray]) -> list[str]:
        transcripts = []
        for clip in clips:
            inputs = whisper_processor(clip, sampling_rate=ASR_SAMPLE_RATE, return_tensors="pt").input_features
            token_ids = whisper.generate(inputs.to(device, dtype), language="en")
            transcripts += whisper_processor.batch_decode(token_ids, skip_special_tokens=True)
        for clip in clips:
            inputs = ctc_processor(clip, sampling_rate=ASR_SAMPLE_RATE, return_tensors="pt").input_values
            logits = ctc(inputs.to(device, dtype)).logits
            transcripts += ctc_processor.batch_decode(logits.argmax(-1))
        return transcripts

    return transcribe_clips


def time_transcription(workload: Workload) -> dict[str, float]:
    """Time 48 sentences of 12 random words without a cache. Random words have no context, so many are ambiguous.

    `agreement` is the proportion of (word, recognizer) verdicts on which tailtune and the fp32 baseline agree.
    """
    voice = workload.voice
    compute = workload.compute
    texts = [example.utterance.text for example in workload.generate_examples(word_count=12, sentence_count=48)]
    recognizers = load_recognisers()
    normalize = create_normalizer("en-us", WHISPER_MODEL)

    def transcribe_clips(clips: list[np.ndarray]) -> list[str]:
        return [transcript for role in ("A", "C") for transcript in recognizers[role].transcribe(clips, "en", compute)]

    transcribers: dict[str, Transcriber] = {
        "ours": transcribe_clips,
        "stock": create_stock_transcriber(compute.device, torch.float32),
        "stock_tuned": create_stock_transcriber(compute.device, compute.dtype),
    }
    audio = voice.synthesize_batch(list(map(Line, texts)), compute)
    clips = [resample(clip, voice.sample_rate, ASR_SAMPLE_RATE) for clip in audio.to_clips()]
    for transcribe in transcribers.values():
        transcribe([clips[0][:ASR_SAMPLE_RATE]])  # warm-up on one second of audio

    totals = dict.fromkeys(transcribers, 0.0)
    verdicts: dict[str, list[bool]] = {name: [] for name in transcribers}
    for indices in batched(range(len(texts)), CLIPS_PER_ROUND, strict=False):
        round_clips = [clips[index] for index in indices]
        references = [normalize(texts[index]) for index in indices]
        for name, transcribe in transcribers.items():
            start_time = time.perf_counter()
            transcripts = transcribe(round_clips)
            totals[name] += time.perf_counter() - start_time
            for reference, transcript in zip([*references, *references], transcripts, strict=True):
                verdicts[name] += [is_correct for is_correct, _ in align_words(reference, normalize(transcript))]
    return {
        **totals,
        "verdicts": len(verdicts["ours"]),
        "agreement": float(np.equal(verdicts["ours"], verdicts["stock"]).mean()),
    }
