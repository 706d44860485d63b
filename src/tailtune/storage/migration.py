"""Migration of run summaries that were written before recipes had components."""

from typing import Any

from tailtune.trees import merge_trees


def _build_objective(class_name: str, weight: float = 1.0, **arguments: float) -> dict[str, Any]:
    return {"_target_": f"tailtune.training.objectives.{class_name}", "weight": weight, **arguments}


# The constants that those runs trained with. They must not follow later changes of the presets.
_COMPONENTS: dict[str, Any] = {
    "parameters": None,
    "objectives": {
        "kl": _build_objective("KLDivergence"),
        "duration": _build_objective("Duration"),
        "anchor": _build_objective("DurationAnchor", state_weight=300.0, prior_weight=30.0, context_width=4),
        "mel": _build_objective("MelReconstruction", 45.0),
        "adversarial": _build_objective("Adversarial"),
        "feature": _build_objective("FeatureMatching"),
        "flow_matching": _build_objective("FlowMatching"),
    },
    "module": None,
    "optimizer": {"_target_": "torch.optim.AdamW", "betas": None, "eps": None},
    "scheduler": {"_target_": "tailtune.training.optim.WarmupDecay"},
    "auxiliary": {
        "posterior_sentences": 256,
        "posterior_steps": 1000,
        "posterior_lr": 2e-3,
        "posterior_warmup_lr": 1e-3,
        "posterior_mel_weight": 45.0,
        "discriminator_warmup_lr": 2e-4,
        "weight_decay": 0.05,
        "gradient_clip_val": 10.0,
    },
    "callbacks": {},
    "trainer": {},
}
_REPAIR_COMPONENTS = {
    "objectives": {
        "kl": _build_objective(
            "SpeakerAdaptedKL", context_width=5, excluded_width=2, realignments=2, ridge=100.0, shrinkage=0.1
        ),
        "critic": _build_objective(
            "CtcGuidance",
            start_fraction=0.4,
            phrase_count=12,
            trust_phrases=24,
            decoder_phrases=160,
            decoder_recordings=10,
            decoder_steps=800,
            decoder_lr=3e-3,
        ),
    },
    "module": {"_target_": "tailtune.training.modules.RowRepairModule", "pull": 2.5},
}


def upgrade_summary(summary: dict[str, Any]) -> dict[str, Any]:
    """Add the recipe's components to the `setup` of a training run that recorded none."""
    recipe = summary.get("setup", {}).get("recipe")
    if recipe is None or "objectives" in recipe:
        return summary
    components = merge_trees(_COMPONENTS, _REPAIR_COMPONENTS if recipe["name"] == "repair" else {})
    return merge_trees(summary, {"setup": {"recipe": components}})
