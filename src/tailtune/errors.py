"""Exceptions that the command line reports without a traceback."""


class UserError(Exception):
    """An invalid setting or input. The message names the parameter or file, its value, and the remedy."""


class UnsupportedLanguageError(UserError):
    """The language has no phone recognizer, human baseline, carrier phrases or word list, so no word can be probed."""


class JobFailedError(Exception):
    """A job of a sweep failed. The message has its name and the cause."""


class Terminated(KeyboardInterrupt):
    """The process received SIGTERM. Lightning and Hydra handle it like Ctrl-C."""


def describe_error(error: BaseException) -> str:
    """Format an error for the user. An `OSError`, such as a full disk, gives its reason and file name."""
    if isinstance(error, OSError) and error.strerror:
        cause = f"{error.strerror}: {error.filename}" if error.filename else error.strerror
        return f"{cause}. Fix that, and repeat the command."
    return str(error)
