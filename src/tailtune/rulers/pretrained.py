"""Loading transformers' models, tokenizers and configs."""

from pathlib import Path
from typing import Any

import transformers

from tailtune.errors import UserError
from tailtune.storage.hub import create_download_error, fetch_model_file, require_download_enabled

_TRAINING_ONLY_WEIGHT = "masked_spec_embed"


def load_pretrained(auto_class: Any, source: str, config_key: str, **options: Any) -> Any:
    """Call `auto_class.from_pretrained` on a directory or hub name, with no network request if it is cached.

    Any failure raises a `UserError` that names `config_key`.
    """
    options["trust_remote_code"] = False
    offline_options: dict[str, Any] = {"local_files_only": True}
    if auto_class.__name__.startswith("AutoModel"):  # with peft installed, these would query the hub for an adapter
        offline_options["adapter_kwargs"] = {"local_files_only": True}
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        try:
            return auto_class.from_pretrained(source, **offline_options, **options)
        except OSError:
            if not Path(source).exists():
                require_download_enabled(source)
            return auto_class.from_pretrained(source, **options)
    except Exception as error:  # transformers propagates the errors of the hub, of HTTP and of safetensors
        if Path(source).exists():
            raise UserError(f"{config_key}: cannot load the model in {source}: {error}") from None
        raise create_download_error(source, config_key, error) from None


def load_complete_model(auto_class: Any, source: str, config_key: str) -> Any:
    """Load a model, and raise `UserError` for a missing weight, which transformers would initialize randomly."""
    model, loading_info = load_pretrained(auto_class, source, config_key, output_loading_info=True)
    missing_names = loading_info["missing_keys"]
    if required_names := [name for name in missing_names if not name.endswith(_TRAINING_ONLY_WEIGHT)]:
        raise UserError(f"{config_key}: {source} lacks the weight {min(required_names)}.")
    for name in missing_names:  # random values would give each load another hash
        model.get_parameter(name).data.zero_()
    return model


def load_tokenizer(auto_class: Any, source: str, config_key: str, *vocabulary_names: str) -> Any:
    """Load a tokenizer or processor, after fetching the first of `vocabulary_names` that the model has.

    A ruler downloads a model without these files, and transformers would then silently create an empty tokenizer.
    """
    fetch_model_file(source, config_key, *vocabulary_names)
    fetch_model_file(source, config_key, "tokenizer_config.json")
    return load_pretrained(auto_class, source, config_key)
