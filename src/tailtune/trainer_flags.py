"""The arguments of Lightning's Trainer that `trainer.*` accepts, listed so that a typo fails before torch loads."""

import difflib
from collections.abc import Mapping, Sequence
from datetime import timedelta
from typing import Annotated, Any, Literal

from pydantic import Field, InstanceOf, NonNegativeFloat, NonNegativeInt, PositiveInt

from tailtune.arguments import validate_value

# These can change a run's results, so they are part of its identity.
RESULT_FLAGS = (
    "accumulate_grad_batches",
    "fast_dev_run",
    "gradient_clip_algorithm",
    "gradient_clip_val",
    "max_time",
    "min_epochs",
    "min_steps",
)
# These may change when a run resumes.
DIAGNOSTIC_FLAGS = (
    "benchmark",
    "detect_anomaly",
    "deterministic",
    "enable_autolog_hparams",
    "enable_model_summary",
    "enable_progress_bar",
    "limit_predict_batches",
    "limit_test_batches",
    "log_every_n_steps",
    "num_nodes",
    "profiler",
    "sync_batchnorm",
)
_LENGTH_REASON = "recipe.updates sets the length of a run"
_VALIDATION_REASON = "the validation loop is the probe; use probe.every and probe.selection_words"
_BATCH_REASON = "each batch is determined by the seed and the update index, so that a run resumes exactly"
_CHECKPOINT_REASON = "tailtune writes the checkpoints to the run directory; use run_dir and trainer.checkpoint_every"
UNSUPPORTED_FLAGS = {
    "max_epochs": _LENGTH_REASON,
    "max_steps": _LENGTH_REASON,
    "limit_train_batches": _LENGTH_REASON,
    "check_val_every_n_epoch": _VALIDATION_REASON,
    "limit_val_batches": _VALIDATION_REASON,
    "num_sanity_val_steps": _VALIDATION_REASON,
    "val_check_interval": _VALIDATION_REASON,
    "inference_mode": _VALIDATION_REASON,
    "overfit_batches": _BATCH_REASON,
    "reload_dataloaders_every_n_epochs": _BATCH_REASON,
    "use_distributed_sampler": _BATCH_REASON,
    "barebones": _CHECKPOINT_REASON,
    "default_root_dir": _CHECKPOINT_REASON,
    "enable_checkpointing": _CHECKPOINT_REASON,
    "model_registry": _CHECKPOINT_REASON,
    "plugins": "tailtune supplies the checkpoint format, cluster environment and precision",
    "callbacks": "use the config group callbacks=, or the argument callbacks=",
    "logger": "use the config group logger=, or the argument logger=",
}
# Validated here, because the run directory records these flags before Lightning validates them.
_FLAG_TYPES: dict[str, Any] = {
    "accumulate_grad_batches": PositiveInt,
    "fast_dev_run": bool | NonNegativeInt,
    "gradient_clip_algorithm": Literal["norm", "value"],
    "gradient_clip_val": NonNegativeFloat,
    "log_every_n_steps": PositiveInt,
    "max_time": Annotated[str, Field(pattern=r"^\d+:\d+:\d+:\d+$")]
    | dict[str, NonNegativeFloat]
    | InstanceOf[timedelta],
    "min_epochs": NonNegativeInt,
    "min_steps": NonNegativeInt,
    "num_nodes": PositiveInt,
}
_PRECISION_ALIASES = {"32": "fp32", "32-true": "fp32", "bf16-mixed": "bf16"}


def validate_flags(flags: Mapping[str, Any], other_keys: Sequence[str]) -> None:
    """Reject an unsupported, unknown or ill-typed flag. `other_keys` are further candidates for a suggestion."""
    for name, value in flags.items():
        if name in UNSUPPORTED_FLAGS:
            raise ValueError(f"trainer.{name} is not supported: {UNSUPPORTED_FLAGS[name]}")
        if name not in RESULT_FLAGS + DIAGNOSTIC_FLAGS:
            suggestions = difflib.get_close_matches(name, [*other_keys, *RESULT_FLAGS, *DIAGNOSTIC_FLAGS], 1)
            advice = f"; the closest is trainer.{suggestions[0]}" if suggestions else ""
            raise ValueError(f"there is no setting trainer.{name}{advice}")
        validate_value(_FLAG_TYPES.get(name, Any), value, f"trainer.{name}")


def normalize_precision(value: Any) -> Any:
    """Map Lightning's name of a supported precision to `fp32` or `bf16`, and return any other value unchanged."""
    return _PRECISION_ALIASES.get(str(value), value)
