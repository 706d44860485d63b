from types import SimpleNamespace

import pytest

from tailtune.errors import UserError
from tailtune.tasks.training_run import require_trainable_voice


def test_synthesis_only_voice_is_rejected_by_name():
    with pytest.raises(UserError, match="kokoro supports synthesis only, and cannot be trained"):
        require_trainable_voice(SimpleNamespace(name="kokoro"))
