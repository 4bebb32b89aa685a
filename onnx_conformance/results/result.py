"""One case's result, and the file that holds a run's."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import msgspec

from onnx_conformance import __version__
from onnx_conformance.optimizers.interface import label_of
from onnx_conformance.oracle.verdict import FAULTS, VERDICTS
from onnx_conformance.results.diagram import Diagram
from onnx_conformance.results.fault import Fault
from onnx_conformance.results.stored import read_document, write_document

STRUCTURES = ("applied", "missed", None)

_ALWAYS_WRITTEN = ("transform", "case", "verdict", "structure", "reproducer")


@dataclass(frozen=True)
class Result:
    """What one optimizer did with one case. The fields after `reproducer` are evidence."""

    transform: str
    case: str
    verdict: str
    structure: str | None = None
    """`applied`, `missed`, or None where the case expects nothing."""
    reproducer: str | None = None
    bytes_before: int | None = None
    bytes_after: int | None = None
    detail: str | None = None
    """The oracle's message, with the first wrong value."""
    allowed_by: str | None = None
    """The flags under which this change of interface, or invalid model, would be no fault."""
    behind: str | None = None
    """The verdict once the two models are lined up."""
    behind_detail: str | None = None
    command: str | None = None
    """The shell line that repeats the case."""
    cause: str | None = None
    guilty_pass: str | None = None
    origin: str | None = None
    """For a fault under a runtime: `transformation` or `kernel`."""
    minimal: str | None = None
    """The smallest model with this fault, as ONNX text."""
    became: str | None = None
    """What the optimizer made of that."""
    output: str | None = None
    """What the optimizer printed last, and its traceback."""
    faults: tuple[Fault, ...] = field(default=(), hash=False)
    """What tells them from other faults of this case. The first two releases stored none."""
    layers: list[dict[str, Any]] | None = field(default=None, hash=False)
    """For a lossy result, each layer's error."""
    before: Diagram | None = field(default=None, hash=False)
    after: Diagram | None = field(default=None, hash=False)

    def __post_init__(self) -> None:
        if self.verdict not in VERDICTS:
            raise ValueError(f'"verdict" is {self.verdict!r}, not one of {", ".join(VERDICTS)}')
        if self.structure not in STRUCTURES:
            raise ValueError(f'"structure" is {self.structure!r}, not applied, missed or null')
        # A Verdict holds arrays, and xdist carries only plain strings between processes.
        object.__setattr__(self, "verdict", str(self.verdict))

    @property
    def key(self) -> tuple[str, str]:
        return self.transform, self.case

    @property
    def is_fault(self) -> bool:
        return self.verdict in FAULTS

    @property
    def is_flaky(self) -> bool:
        return any(it.flaky for it in self.faults)

    def to_json(self) -> dict[str, Any]:
        kept = {name: it for name, it in vars(self).items() if it or name in _ALWAYS_WRITTEN}
        return kept | {"faults": msgspec.to_builtins(self.faults)} if self.faults else kept

    @classmethod
    def from_json(cls, record: Any) -> Self:
        return msgspec.convert(record, cls)


@dataclass(frozen=True)
class Run:
    """The contents of a results file."""

    spec: str
    version: str | None
    results: tuple[Result, ...]
    incomplete: bool = False
    """Whether the run was interrupted."""
    reach: Mapping[str, int] | None = None
    """For each of the optimizer's passes, the number of cases in which it fired."""
    left_out: Mapping[str, int] | None = None
    """For each reason, the number of cases that were not judged."""

    @property
    def label(self) -> str:
        return label_of(self.spec, self.version)


class _Judged(msgspec.Struct):
    spec: str
    version: str | float | None = None


class _StoredRun(msgspec.Struct):
    optimizer: _Judged
    results: list[Result]
    incomplete: bool | None = None
    reach: dict[str, int] | None = None
    left_out: dict[str, int] | None = None


def one_per_case(results: Iterable[Result]) -> list[Result]:
    """Sorted. A case that ran twice, as a repeated draw does, keeps its worse result."""
    kept: dict[tuple[str, str], Result] = {}
    for result in results:
        known = kept.get(result.key)
        if known is None or _badness(result) > _badness(known):
            kept[result.key] = result
    return [kept[key] for key in sorted(kept)]


def _badness(result: Result) -> tuple[bool, bool, bool, str]:
    # The last item settles ties, so that the order of arrival never shows.
    unsettled = result.verdict != "equal"
    return result.is_fault, unsettled, result.structure == "missed", repr(result)


def write_results(
    path: str | Path,
    spec: str,
    version: str | None,
    results: Iterable[Result],
    *,
    runtime: str | None = None,
    incomplete: bool = False,
    reach: Mapping[str, int] | None = None,
    left_out: Mapping[str, int] | None = None,
    findings: Iterable[Mapping[str, Any]] = (),
) -> None:
    """`findings` lead the file, for those who read it. They can be had from the rows again."""
    records = (result.to_json() for result in one_per_case(results))
    header: dict[str, Any] = {
        "onnx_conformance": __version__,
        "optimizer": {"spec": spec, "version": version},
    }
    optional = {
        "runtime": runtime,
        "incomplete": incomplete,
        "findings": [*findings],
        "reach": reach,
        "left_out": left_out,
    }
    header |= {name: value for name, value in optional.items() if value}
    write_document(Path(path), header, "results", records)


def read_results(path: str | Path) -> Run:
    stored, _ = read_document(Path(path), "results", _StoredRun)
    spec, version = stored.optimizer.spec, stored.optimizer.version
    rows = tuple(map(_with_a_cause, one_per_case(stored.results)))
    version = None if version is None else str(version)
    return Run(spec, version, rows, bool(stored.incomplete), stored.reach, stored.left_out)


def _with_a_cause(row: Result) -> Result:
    """The first release's suite stored none."""
    if row.cause or not row.is_fault:
        return row
    return replace(row, cause=f"{row.verdict} in the cases of {row.transform}")
