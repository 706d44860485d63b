import pytest
import torch

from tailtune.storage.cache import Cache
from tailtune.training.auxiliary.discriminator import Discriminator
from tailtune.training.auxiliary.pretrain import pretrain_network

REAL = 0.3 * torch.randn(2, 1, 1024, generator=torch.Generator().manual_seed(0))
GENERATED = torch.zeros(2, 1, 1024)


def pretrain_discriminator(discriminator, cache):
    def compute_loss(_):
        return discriminator.compute_loss(REAL, GENERATED)

    pretrain_network("test", discriminator, compute_loss, lambda _: 1e-3, 10, "cache key", cache)


def test_pretraining_lowers_the_loss(small_discriminator, tmp_path):
    discriminator = Discriminator()
    initial_loss = discriminator.compute_loss(REAL, GENERATED).item()
    pretrain_discriminator(discriminator, Cache(tmp_path))
    assert discriminator.compute_loss(REAL, GENERATED).item() < 0.8 * initial_loss


def test_pretraining_loads_cached_weights_without_training(small_discriminator, tmp_path):
    trained = Discriminator()
    pretrain_discriminator(trained, Cache(tmp_path))
    loaded = Discriminator()
    pretrain_network(
        "test", loaded, lambda _: pytest.fail("cache miss"), lambda _: 1e-3, 10, "cache key", Cache(tmp_path)
    )
    assert loaded.compute_loss(REAL, GENERATED).item() == trained.compute_loss(REAL, GENERATED).item()
