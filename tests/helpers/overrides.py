"""Editing the command lines of `tiny_commands`."""


def remove_overrides(command, *config_keys):
    """Return `command` without its overrides of `config_keys`, which then have their defaults."""
    return [argument for argument in command if argument.partition("=")[0] not in config_keys]
