"""The one error that is the user's to mend."""

INTERRUPTED_EXIT = 130


class UsageError(ValueError):
    """Bad usage or an unreadable file. Commands print the message alone and exit with 2."""
