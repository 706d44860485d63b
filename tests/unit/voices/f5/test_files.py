import re

import pytest

from tailtune.errors import UserError
from tailtune.voices.load import load_voice


def test_missing_extra_error_names_install_command(monkeypatch):
    monkeypatch.setattr("tailtune.voices.f5.files.find_spec", lambda _: None)
    with pytest.raises(UserError, match=re.escape("pip install '.[f5]'")):
        load_voice("F5TTS_v1_Base", "f5")
