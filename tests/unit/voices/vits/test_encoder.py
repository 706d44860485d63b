import torch

from tailtune.voices.vits.encoder import PackedEncoder


def test_packed_encoder_matches_coqui_encoder(tiny_voice):
    texts = ["say table again", "the quick brown fox jumps over the lazy dog twice", "a"]
    sequences = [tiny_voice.front_end.encode(text) for text in texts]
    coqui_encoder = tiny_voice.network.text_encoder
    prior = PackedEncoder(coqui_encoder, torch.float32)(sequences)
    for ids, sequence_slice in zip(sequences, prior.slices, strict=True):
        _, expected_mean, expected_log_scale, _ = coqui_encoder(torch.tensor([ids]), torch.tensor([len(ids)]))
        torch.testing.assert_close(prior.mean[sequence_slice], expected_mean[0].T, atol=1e-5, rtol=0)
        torch.testing.assert_close(prior.log_scale[sequence_slice], expected_log_scale[0].T, atol=1e-5, rtol=0)
