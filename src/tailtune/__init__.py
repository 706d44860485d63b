"""A framework for text-to-speech finetuning experiments. `__init__.pyi` lists the API, which loads on first use."""

import lazy_loader

import tailtune.progress  # noqa: F401  # installs the handler that prints the log messages of every module

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
