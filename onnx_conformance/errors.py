"""The one error that is the user's to mend."""


class UsageError(ValueError):
    """Bad usage or an unreadable file. Commands print the message alone and exit with 2."""
