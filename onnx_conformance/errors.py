"""The exceptions that users meet."""

INTERRUPTED_EXIT = 130


class UsageError(ValueError):
    """Bad usage or an unreadable file. Commands print the message alone and exit with 2."""


class Unsupported(Exception):
    """An optimizer raises it to decline a model. The case is then `undecided`, for this reason."""
