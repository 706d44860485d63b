"""Transforms that reduce the difference between other speakers' latents and the voice's own."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from tailtune import HeadRuler, Line, TrainingContext, Utterance
from tailtune.corpora.audio import ASR_SAMPLE_RATE, read_audio
from tailtune.training.alignment import build_context_mask, search_monotonic_alignment
from tailtune.training.auxiliary.fitted_posterior import load_or_fit_posterior

type Latents = dict[str, Tensor]  # by utterance id, each [frames, channels] in the prior's space

RIDGE_PENALTY = 100


def align_latents(context: TrainingContext, latents: Latents) -> Iterator[tuple[Utterance, Tensor, Tensor]]:
    """Yield each utterance, the prior's mean at each frame, and a mask of the frames not adjacent to a trained row."""
    encoder = context.voice.prepare_synthesis(context.compute)[0]
    for example in context.examples:
        prior = encoder([example.ids])
        alignment = search_monotonic_alignment(prior, [latents[example.utterance.id]])
        is_unaffected = ~build_context_mask(example.ids, context.row_ids, 1)[alignment]
        yield example.utterance, prior.mean[alignment], is_unaffected


@torch.no_grad()
def subtract_offsets(context: TrainingContext, latents: Latents) -> Latents:
    """Subtract each recording's mean offset from the prior, and repeat that once under the new alignment."""
    for _ in range(2):
        latents = {
            utterance.id: latents[utterance.id] - (latents[utterance.id] - mean)[is_unaffected].mean(0)
            for utterance, mean, is_unaffected in align_latents(context, latents)
        }
    return latents


@torch.no_grad()
def regress_from_whisper(context: TrainingContext, latents: Latents) -> Latents:
    """Predict latents by ridge regression from Whisper's features to the prior's mean, fitted on unaffected frames."""
    encoder = HeadRuler("whisper").encoder
    features = {}
    inputs = []
    targets = []
    for utterance, mean, is_unaffected in align_latents(context, subtract_offsets(context, latents)):
        states = encoder(torch.from_numpy(read_audio(utterance.audio, ASR_SAMPLE_RATE))[None]).mT
        frame_states = F.interpolate(states, len(mean), mode="linear")[0].T
        features[utterance.id] = F.pad(frame_states, (0, 1), value=1)  # a constant column for the intercept
        inputs.append(features[utterance.id][is_unaffected])
        targets.append(mean[is_unaffected])
    x = torch.cat(inputs)
    y = torch.cat(targets)
    weights = torch.linalg.solve(x.T @ x + RIDGE_PENALTY * torch.eye(x.shape[1]), x.T @ y)
    return {utterance_id: values @ weights for utterance_id, values in features.items()}


@torch.no_grad()
def encode_converted_recordings(context: TrainingContext) -> Latents:
    """Encode the recordings after matching their pitch, formants and mean spectrum to the voice's.

    The reference is the voice's speech for words without a trained row.
    """
    import parselmouth  # optional: no other variant needs Praat

    voice = context.voice
    posterior, _ = load_or_fit_posterior(
        context.pretrained_voice, context.words, context.recipe.auxiliary, context.scorer.cache, context.compute
    )
    rng = np.random.default_rng(0)
    row_ids = set(context.row_ids)
    words = [word for word in context.words[:3000] if row_ids.isdisjoint(voice.front_end.encode(word))]
    lines = [Line(" ".join(rng.choice(words, 8)) + ".", seed) for seed in range(16)]
    reference = np.concatenate(voice.synthesize_batch(lines, context.compute).to_clips())

    def measure_pitch(audio: np.ndarray) -> float:
        """Return the median F0 of the voiced frames, in Hz."""
        hertz = parselmouth.Sound(audio, voice.sample_rate).to_pitch().selected_array["frequency"]
        return float(np.median(hertz[hertz > 0]))

    def compute_mean_spectrum(mel: Tensor) -> Tensor:
        """Average `mel`, [bands, frames], over its loudest 70% of frames."""
        return mel[:, mel.mean(0) > mel.mean(0).quantile(0.3)].mean(1, keepdim=True)

    target_pitch = measure_pitch(reference)
    target_spectrum = compute_mean_spectrum(posterior.extract_features(reference))
    synthesizer = voice.prepare_synthesis(context.compute)[1]
    latents = {}
    for example in context.examples:
        audio = read_audio(example.utterance.audio, voice.sample_rate)
        sound = parselmouth.Sound(audio, voice.sample_rate)
        formant_ratio = (target_pitch / measure_pitch(audio)) ** 0.3
        converted = parselmouth.praat.call(sound, "Change gender", 75, 600, formant_ratio, target_pitch, 1, 1).values[0]
        mel = posterior.extract_features(converted.astype(np.float32))
        mean, log_scale = posterior((mel - compute_mean_spectrum(mel) + target_spectrum)[None])
        sample = mean + log_scale.exp() * torch.from_numpy(rng.standard_normal(mean.shape, np.float32))
        latents[example.utterance.id] = synthesizer.apply_flow([sample[0].T], reverse=False)[0].float()
    return latents
