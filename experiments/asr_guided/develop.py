"""Train variants of `recipe=asr_guided` on the default voice, and tabulate the gate's measures on selection words."""

import argparse
from pathlib import Path

import pandas as pd

from tailtune.cli.main import main as run_command
from tailtune.storage.run_directory import RunDirectory

STUDY_DIRECTORY = Path(__file__).parent
RECOGNITION = "recipe.objectives.recognition"
DISTILLATION = "recipe.objectives.distillation"
SHARED_OVERRIDES = [
    "experiment=finetune",
    "recipe=asr_guided",
    "intervention.letters=[b,g,y]",
    "intervention.sentences=40",
    "probe.selection_words=30",
    "probe.reserve_words=1",  # the minimum: development does not read them
    "probe.every=1000",
    "trainer.precision=fp32",
    "logger=none",
]
# Ablations and controls are shorter than the default, and share its phrases, and so its mel decoder.
SHORT = ["recipe.updates=50", "corpus.count=1800"]
# A collapsed voice produces very long clips, so the controls have few probes.
CONTROL = ["recipe.updates=20", "corpus.count=1800", "probe.selection_words=2", "intervention.sentences=6"]
VARIANTS = {
    "default": [],
    "short": SHORT,
    "rows_only": [*SHORT, "recipe.scope=rows", "recipe.lr=null", "recipe.row_lr=1e-2"],
    "lora": [*SHORT, "recipe.parameters={_target_:tailtune.LoRA}"],
    "prior_mean": [*SHORT, f"{RECOGNITION}.noise=0"],
    "two_words": [*SHORT, "corpus.words=2"],
    "no_distillation": [*CONTROL, "recipe.lr=5e-3", f"{DISTILLATION}.weight=0"],
    "shuffled_labels": [*CONTROL, f"{RECOGNITION}._target_=shuffled_labels.ShuffledLabelLoss"],
}


def tabulate_variants(output_directory: Path) -> pd.DataFrame:
    """Return the gate's measures before and after training, for each finished variant."""
    rows = []
    for name in VARIANTS:
        run = RunDirectory(output_directory / name)
        if run.exists() and (gate := run.read_summary().get("gate")):
            for state in ("released", "trained"):
                measures = {measure: check[state] for measure, check in gate["checks"].items()}
                rows.append({"variant": name, "state": state, **measures, "kept": gate["kept"] == state})
    return pd.DataFrame(rows)


def main() -> None:
    """Train the selected variants, and write development.csv."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("overrides", nargs="*", help="Hydra overrides for every variant")
    parser.add_argument("--variants", nargs="*", choices=VARIANTS, default=list(VARIANTS))
    parser.add_argument("--output", type=Path, default=Path("runs/asr_guided/development"))
    arguments = parser.parse_args()
    for name in arguments.variants:
        overrides = [*SHARED_OVERRIDES, *VARIANTS[name], *arguments.overrides]
        run_command(["train", *overrides, f"run_dir={arguments.output / name}"])
    tabulate_variants(arguments.output).to_csv(STUDY_DIRECTORY / "development.csv", index=False, float_format="%.4g")


if __name__ == "__main__":
    main()
