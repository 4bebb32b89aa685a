"""Names for the tensors of a chain that leads from x to y."""

from collections.abc import Iterator, Sequence
from typing import TypeVar

Step = TypeVar("Step")


def links(steps: Sequence[Step], source: str = "x") -> Iterator[tuple[Step, str, str]]:
    """Each step with the names of its input and its output."""
    names = [source, *(f"t{index}" for index in range(1, len(steps))), "y"]
    return zip(steps, names, names[1:], strict=False)
