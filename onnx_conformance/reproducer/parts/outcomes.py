class FaultFound(Exception):
    """The optimizer is wrong: exit code 1."""


class NotChecked(Exception):
    """Nothing can be said about the optimizer: exit code 2."""
