"""What a transform answers for one node."""

from enum import Enum


class Refused(Exception):
    """The pattern is there, but a guard fails.

    A transform returns it. A helper that finds an obstacle on a transform's behalf raises it.
    """


class _Settled(Enum):
    APPLIED = "applied"
    NO_MATCH = "no match"


APPLIED = _Settled.APPLIED
NO_MATCH = _Settled.NO_MATCH
"""The pattern is not there, so there is nothing to explain."""

Outcome = _Settled | Refused
