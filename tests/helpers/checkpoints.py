"""Reading checkpoints, and interrupting a run at one."""

from contextlib import contextmanager

import pytest

from tailtune.training.checkpoint_io import SafetensorsCheckpointIO


def load_checkpoint(path):
    """Return the Lightning checkpoint in `path`, which must have the current format."""
    return SafetensorsCheckpointIO(upgrade_format_1=None).load_checkpoint(path)


@contextmanager
def call_after_checkpoint(update, function):
    """Call `function` when the checkpoint of `update` has been written."""
    save_checkpoint = SafetensorsCheckpointIO.save_checkpoint

    def save_and_call(self, checkpoint, *args, **kwargs):
        save_checkpoint(self, checkpoint, *args, **kwargs)
        if checkpoint["global_step"] == update:
            function()

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(SafetensorsCheckpointIO, "save_checkpoint", save_and_call)
        yield


@contextmanager
def crash_after_checkpoint(update):
    """Abort the enclosed run once the checkpoint of `update` has been written, and fail if it never is."""
    with call_after_checkpoint(update, lambda: 1 / 0), pytest.raises(ZeroDivisionError):
        yield
