import pytest
import torch

from tailtune.voices.vits.synthesis import pad_with_mask, round_up_to_bucket


@pytest.mark.parametrize(("length", "expected"), [(1, 8), (8, 8), (9, 16), (129, 144), (256, 256), (257, 288)])
def test_round_up_to_bucket_has_eight_buckets_per_octave(length, expected):
    assert round_up_to_bucket(length) == expected


def test_pad_with_mask_pads_with_zeros_to_bucket_length():
    padded, mask = pad_with_mask([torch.ones(2, 3), torch.ones(5, 3)])
    assert mask[:, 0].tolist() == [[1, 1, 0, 0, 0, 0, 0, 0], [1, 1, 1, 1, 1, 0, 0, 0]]
    assert torch.equal(padded, mask.expand(2, 3, 8))
