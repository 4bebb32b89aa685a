"""The effort that one search may take.

Work is counted and not timed, so that a busy machine gives the same verdict. Its unit is the start
of one node in onnxruntime, about 20 microseconds.
"""

from dataclasses import dataclass
from enum import Enum

from onnx_conformance.oracle.settings import Feed

# Roughly, a node takes as long to start as to pass over so many elements, or
# over so many bytes of weights or results.
_ELEMENTS_PER_NODE = 3000
BYTES_PER_NODE = 50_000


class Effort(Enum):
    """The work that is allowed, and the runs that are allowed whatever they cost."""

    CASE = (100, 12)
    """Of the suite, on a runtime. Of 107 faults there, 95 showed within a dozen inputs."""
    GLANCE = (1000, 2)
    """At the whole models, beside the regions: all usual sizes if they are small."""
    REGION = (6000, 8)
    """A few nodes then get all their probes, and those on a large image the most telling."""
    WITNESS = (30_000, 24)
    """About a second of a small model."""


@dataclass
class Budget:
    work: float
    runs: int

    @classmethod
    def of(cls, effort: Effort) -> "Budget":
        return cls(*effort.value)

    def __bool__(self) -> bool:
        return self.work > 0 or self.runs > 0

    def spend(self, work: float) -> None:
        self.work -= work
        self.runs -= 1


def cost_of_run(nodes: int, weight_bytes: int, feed: Feed) -> float:
    elements = sum(getattr(value, "size", 1) for value in feed.values())
    return (1 + nodes) * (1 + elements / _ELEMENTS_PER_NODE) + weight_bytes / BYTES_PER_NODE
