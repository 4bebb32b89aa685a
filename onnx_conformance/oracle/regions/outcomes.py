"""What the test of a region can come to."""

from dataclasses import dataclass
from enum import Enum

from onnx_conformance.oracle.inputs.goals import Goal
from onnx_conformance.oracle.inputs.spaces import Trial
from onnx_conformance.oracle.regions.cutting import Region
from onnx_conformance.oracle.regions.twins import Discrepancy
from onnx_conformance.oracle.verdict import Verdict


class Account(Enum):
    """Why a change is harmless. In `--json` each goes by its name in lower case."""

    FREE_INPUTS = "on free inputs"
    RANGE = "on the range of values that can arrive"
    GROWN_BACKWARD = "together with the nodes before it"
    GROWN_FORWARD = "together with the nodes after it"
    WHOLE_INPUTS = "on inputs of the whole model"
    NEVER_RUNS = "by a branch that no input takes"
    UNDEFINED = "by the original being undefined there"
    TOLERANCE = "by the tolerance given"


@dataclass(frozen=True)
class Accounted:
    region: Region
    account: Account
    inputs_tried: int = 0
    is_exact: bool = True
    """Whether it leaves nothing for the whole models to show, such as rounding that adds up."""
    suspect: "Unexplained | None" = None
    """How it differed before it grew."""


@dataclass(frozen=True)
class Witness:
    """An input shows a fault on the whole models."""

    verdict: Verdict
    trial: Trial


@dataclass(frozen=True)
class Differs:
    """The region differs alone. Its inputs may be out of reach, or its difference may not leave."""

    region: Region
    trial: Trial
    place: int
    """Of the example from which the trial was made."""
    difference: Verdict
    is_too_large: bool = False
    """Whether the whole model cannot be run at the trial's sizes."""


@dataclass(frozen=True)
class Unexercised:
    region: Region
    goals: list[Goal]


@dataclass(frozen=True)
class Presumed:
    region: Region
    discrepancy: Discrepancy


@dataclass(frozen=True)
class Untestable:
    region: Region
    why: str


Unexplained = Differs | Unexercised | Presumed | Untestable
Outcome = Accounted | Witness | Unexplained
