from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from tailtune.reporting.privacy import Anonymizer

PRIVATE_MARKER = "zumbrak"
AFFIXES = st.text(max_size=5)
PRIVATE_CONFIG_VALUES = st.recursive(
    st.builds(lambda prefix, suffix: prefix + PRIVATE_MARKER + suffix, AFFIXES, AFFIXES),
    lambda children: st.lists(children) | st.dictionaries(st.sampled_from(["name", "time", "language"]), children),
    max_leaves=8,
)


def test_anonymize_config_keeps_numbers_presets_classes_and_cached_hub_models(tmp_path, monkeypatch):
    (tmp_path / "models--facebook--mms-tts-tur").mkdir()
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    public_config = {
        "seed": 3,
        "language": "tr",
        "recipe": {"name": "row_lr", "lr": 2e-4, "schedule": "linear", "redraw": True, "critic": None},
        "voice": {"source": "facebook/mms-tts-tur"},
        "optimizer": {"_target_": "torch.optim.AdamW", "betas": [0.8, 0.99]},
        "callbacks": {"monitor": {"_target_": "lab.callbacks.Monitor", "every_n_steps": 5}},
    }
    assert Anonymizer().anonymize_config(public_config) == public_config


def test_anonymize_config_replaces_paths_and_names_in_component_arguments():
    component = {"_target_": "lab.Corpus", "root": Path("data/anna"), "speaker": "anna", "weights": {"anna": 2}}
    assert Anonymizer().anonymize_config({"corpus": component})["corpus"] == {
        "_target_": "lab.Corpus",
        "root": "private-1",
        "speaker": "private-2",
        "weights": {"private-2": 2},
    }


@given(PRIVATE_CONFIG_VALUES)
def test_anonymize_config_removes_free_text_at_any_depth(value):
    assert PRIVATE_MARKER not in repr(Anonymizer().anonymize_config({"component": value}))
