"""What one test tells the controller, in types that xdist can carry."""

from dataclasses import dataclass, field
from typing import Any

import pytest

NOTES_ATTRIBUTE = "conformance_notes"
MISSED_ATTRIBUTE = "conformance_missed"


@dataclass
class Notes:
    results: list[dict[str, Any]] = field(default_factory=list)
    known: list[dict[str, Any]] = field(default_factory=list)
    """The results of the optimizer that `--against` names."""
    reproducers: dict[tuple[str, str], dict[str, bytes]] = field(default_factory=dict)
    """The files of each faulty case."""
    unsteady: list[tuple[str, str]] = field(default_factory=list)
    drawn: list[str] = field(default_factory=list)
    """The transforms of whose strategy every draw was judged."""
    goldens: dict[str, str] = field(default_factory=dict)
    """What `--update-golden` did with each key, or `checked`."""
    left_out: list[str] = field(default_factory=list)
    """A reason for each case."""
    fired: list[str] = field(default_factory=list)
    """A pass for each case in which it fired."""
    passes: list[str] = field(default_factory=list)
    optimizer: tuple[str, str, str] | None = None
    """The spec, version and label of what was judged."""
    warnings: list[str] = field(default_factory=list)

    def to_json(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if value}


NOTES_KEY = pytest.StashKey[Notes]()
