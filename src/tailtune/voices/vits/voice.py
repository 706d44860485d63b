"""A trainable VITS voice, independent of its file format."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import astuple, dataclass, field
from itertools import batched, chain, islice
from typing import Any, ClassVar, NamedTuple, Self, override

import numpy as np
import torch
from torch import Tensor, nn

from tailtune.audio.batch import AudioBatch
from tailtune.compute import Compute, hash_state_dict
from tailtune.errors import UserError
from tailtune.storage.hashing import compute_hash, derive_seed
from tailtune.voices.base import PAUSE_SECONDS, Line
from tailtune.voices.trainable import TrainableVoice
from tailtune.voices.vits.encoder import PackedEncoder
from tailtune.voices.vits.state_dict_mapping import WeightLoader
from tailtune.voices.vits.synthesis import PriorSample, Sampling, Synthesizer

_SYNTHESIS_VERSION = 1  # part of the cache keys: increment it with any change to the synthesized audio
_ENCODER_BATCH_SIZE = 32


class _Sentence(NamedTuple):
    """The input of one forward pass. `pause_index` is `Line.hold` as an index into `ids`."""

    ids: list[int]
    seed: int
    pause_index: int | None


def resolve_speaker_id(speaker: str | int | None, speaker_ids: Mapping[str, int], network: Any) -> int | None:
    """Return the embedding index of `speaker`, a name or an index, or None if `network` has no speaker embedding."""
    speaker_count = len(network.config.speakers)
    if not speaker_count:
        if speaker is not None:
            raise UserError(f"voice.speaker is {speaker!r}, but this voice has one speaker. Remove the setting.")
        return None
    if str(speaker) in speaker_ids:
        return int(speaker_ids[str(speaker)])
    if isinstance(speaker, int) and 0 <= speaker < speaker_count:
        return speaker
    raise UserError(
        f"voice.speaker is {speaker!r}, and this voice has {speaker_count} speakers. "
        f"Set voice.speaker to an index or a name: {list(speaker_ids)[:10]}."
    )


@dataclass(eq=False, kw_only=True)
class VitsVoice(TrainableVoice):
    """A voice whose `network` is coqui's `Vits`.

    `discriminator` loads the pretrained discriminator's weights on demand, because only `scope=whole` needs them.
    """

    EMBEDDING = "text_encoder.emb"
    ADAM_DEFAULTS: ClassVar[Mapping[str, Any]] = {"betas": (0.8, 0.99), "eps": 1e-9}
    GRADIENT_CLIP_VAL = None

    sampling: Sampling
    speaker: int | None
    discriminator: WeightLoader | None = None
    _synthesizers: dict[Compute, tuple[str, Synthesizer]] = field(init=False, default_factory=dict)

    def __post_init__(self) -> None:
        super().__post_init__()
        self.parts["discriminator"] = "released" if self.discriminator else "absent"

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_synthesizers": {}}

    @property
    def hop_length(self) -> int:
        """Return the number of audio samples per latent frame."""
        return self.network.config.audio.hop_length

    @property
    @override
    def row_scale(self) -> float:
        return self.table.shape[1] ** -0.5

    @override
    def copy_with_rows(self, rows: Mapping[str, Tensor]) -> Self:
        voice = super().copy_with_rows(rows)
        voice._synthesizers = self._synthesizers  # they do not depend on the embedding
        return voice

    @override
    def get_scope_modules(self, scope: str) -> list[nn.Module]:
        if scope == "text_encoder":
            return [self.network.text_encoder]
        modules = dict(self.network.named_children())
        if self.parts["duration_posterior"] == "absent":  # the duration loss needs it
            del modules["duration_predictor"]
        return list(modules.values())

    def get_speaker_vector(self) -> Tensor | None:
        """Return the speaker embedding (VITS's `g`), [1, channels, 1], or None for a single-speaker network."""
        return None if self.speaker is None else self.network.emb_g.weight[self.speaker][None, :, None]

    def hash_acoustic_modules(self) -> str:
        """Hash the weights of the duration predictor, flow and waveform decoder, and the speaker embedding."""
        modules = [self.network.duration_predictor, self.network.flow, self.network.waveform_decoder]
        speaker = self.get_speaker_vector()
        speaker_array = None if speaker is None else speaker.detach().cpu().numpy()
        return compute_hash(*map(hash_state_dict, modules), speaker_array)

    @override
    def keys(self, lines: Sequence[Line], compute: Compute) -> list[str]:
        encoder = self.network.text_encoder
        weight_hashes = (self.hash_acoustic_modules(), hash_state_dict(encoder.encoder), hash_state_dict(encoder.proj))
        model_hash = compute_hash(_SYNTHESIS_VERSION, weight_hashes, astuple(self.sampling), compute.label)
        return self._compute_cache_keys(lines, model_hash)

    def prepare_synthesis(self, compute: Compute) -> tuple[PackedEncoder, Synthesizer]:
        """Return inference copies of the current weights. The synthesizer is cached until its weights change."""
        weights_hash = self.hash_acoustic_modules()
        cached_hash, synthesizer = self._synthesizers.get(compute, (None, None))
        if synthesizer is None or cached_hash != weights_hash:
            synthesizer = Synthesizer(self.network, self.get_speaker_vector(), compute)
            self._synthesizers[compute] = (weights_hash, synthesizer)
        with torch.no_grad():
            return PackedEncoder(self.network.text_encoder.to(compute.device), torch.float32), synthesizer

    @override
    def synthesize_batch(self, lines: Sequence[Line], compute: Compute) -> AudioBatch:
        encoder, synthesizer = self.prepare_synthesis(compute)
        sentences = list(map(self._split_line, lines))
        latents = [sample.latent for sample in self._sample_priors(sentences, encoder, synthesizer)]
        waveforms = synthesizer.decode(synthesizer.apply_flow(latents, reverse=True))
        return AudioBatch.from_clips(_concatenate_by_line(waveforms, sentences), self.sample_rate)

    def predict_durations(self, lines: Sequence[Line], compute: Compute) -> list[np.ndarray]:
        """Return each line's token durations in `synthesize_batch`, in seconds, [tokens]."""
        sentences = list(map(self._split_line, lines))
        samples = self._sample_priors(sentences, *self.prepare_synthesis(compute))
        seconds = (sample.durations.cpu().numpy() * self.hop_length / self.sample_rate for sample in samples)
        return list(_concatenate_by_line(seconds, sentences))

    def _split_line(self, line: Line) -> list[_Sentence]:
        """Split a line into the sentences that Piper synthesizes separately. Other formats yield one."""
        sentences: list[_Sentence] = []
        start = 0
        for ids in self.front_end.layout.split_sentences(self.front_end.encode(line.text, line.respell)):
            seed = derive_seed("sentence", line.seed, len(sentences)) if sentences else line.seed
            pause_index = None
            if line.hold is not None and start <= line.hold < start + len(ids):
                pause_index = line.hold - start
            sentences.append(_Sentence(ids, seed, pause_index))
            start += len(ids)
        return sentences

    def _sample_priors(
        self, sentences_by_line: list[list[_Sentence]], encoder: PackedEncoder, synthesizer: Synthesizer
    ) -> Iterator[PriorSample]:
        pause_frames = round(PAUSE_SECONDS * self.sample_rate / self.hop_length)
        for batch in batched(chain.from_iterable(sentences_by_line), _ENCODER_BATCH_SIZE, strict=False):
            extensions = [
                (index, sentence.pause_index, pause_frames)
                for index, sentence in enumerate(batch)
                if sentence.pause_index is not None
            ]
            sequences = [sentence.ids for sentence in batch]
            seeds = [sentence.seed for sentence in batch]
            yield from synthesizer.sample_prior(encoder, sequences, seeds, self.sampling, extensions)


def _concatenate_by_line(
    arrays: Iterator[np.ndarray], sentences_by_line: list[list[_Sentence]]
) -> Iterator[np.ndarray]:
    """Concatenate `arrays`, one per sentence, into one array per line."""
    for sentences in sentences_by_line:
        yield np.concatenate(list(islice(arrays, len(sentences))))
