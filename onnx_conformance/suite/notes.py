"""What one test tells the controller, in types that xdist can carry."""

from dataclasses import dataclass, field
from typing import Any

import pytest

NOTES_ATTRIBUTE = "conformance_notes"


@dataclass
class Notes:
    results: list[dict[str, Any]] = field(default_factory=list)
    reproducers: dict[str, dict[str, bytes]] = field(default_factory=dict)
    """The files of each faulty case."""
    notices: list[str] = field(default_factory=list)
    """The gate's reasons to update the baseline."""
    drawn: list[str] = field(default_factory=list)
    """The transforms whose strategy ran to its end."""
    goldens: dict[str, str] = field(default_factory=dict)
    """What `--update-golden` did with each key."""

    def to_json(self) -> dict[str, Any]:
        return dict(vars(self))


NOTES_KEY = pytest.StashKey[Notes]()
