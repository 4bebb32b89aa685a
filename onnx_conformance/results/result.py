"""One case's result, and the file that holds a run's."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from onnx_conformance.errors import UsageError
from onnx_conformance.optimizers.interface import label_of
from onnx_conformance.oracle.verdict import FAULTS, VERDICTS
from onnx_conformance.results.diagram import Diagram, is_diagram
from onnx_conformance.results.stored import read_document, write_document

STRUCTURES = ("applied", "missed", None)

_ALWAYS_WRITTEN = ("transform", "case", "verdict", "structure", "reproducer")
_TEXTS = ("reproducer", "detail", "command", "cause", "guilty_pass", "minimal", "became", "output")
_DIAGRAMS = ("before", "after")


@dataclass(frozen=True)
class Result:
    """What one optimizer did with one case. The fields after `reproducer` are evidence."""

    transform: str
    case: str
    verdict: str
    structure: str | None = None
    """`applied`, `missed`, or None where the case expects nothing."""
    reproducer: str | None = None
    detail: str | None = None
    """The oracle's message, with the first wrong value."""
    command: str | None = None
    """The shell line that repeats the case."""
    cause: str | None = None
    guilty_pass: str | None = None
    minimal: str | None = None
    """The smallest model with this fault, as ONNX text."""
    became: str | None = None
    """What the optimizer made of that."""
    output: str | None = None
    """What the optimizer printed last, and its traceback."""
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

    def to_json(self) -> dict[str, Any]:
        return {
            name: value for name, value in vars(self).items() if value or name in _ALWAYS_WRITTEN
        }

    @classmethod
    def from_json(cls, record: Any) -> Self:
        """Raises ValueError on a malformed record. Keys that it does not know are ignored."""
        if not isinstance(record, dict):
            raise ValueError("is not an object")
        for name in ("transform", "case", "verdict"):
            if not isinstance(record.get(name), str):
                raise ValueError(f'"{name}" is missing or is not a string')
        for name in _TEXTS:
            if not isinstance(record.get(name), str | None):
                raise ValueError(f'"{name}" is not a string')
        for name in _DIAGRAMS:
            if record.get(name) is not None and not is_diagram(record[name]):
                raise ValueError(f'"{name}" is not a sketch of a graph')
        layers = record.get("layers") or []
        if not isinstance(layers, list) or not all(isinstance(it, dict) for it in layers):
            raise ValueError('"layers" is not a list of objects')
        known = {"layers", *_ALWAYS_WRITTEN, *_TEXTS, *_DIAGRAMS}
        return cls(**{name: record[name] for name in known & record.keys()})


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
    incomplete: bool = False,
    reach: Mapping[str, int] | None = None,
    left_out: Mapping[str, int] | None = None,
    findings: Iterable[Mapping[str, Any]] = (),
) -> None:
    """`findings` lead the file, for those who read it. They can be had from the rows again."""
    records = (result.to_json() for result in one_per_case(results))
    header: dict[str, Any] = {"optimizer": {"spec": spec, "version": version}}
    optional = {
        "incomplete": incomplete,
        "findings": [*findings],
        "reach": reach,
        "left_out": left_out,
    }
    header |= {name: value for name, value in optional.items() if value}
    write_document(Path(path), header, "results", records)


def read_results(path: str | Path) -> Run:
    document, results = read_document(Path(path), "results", Result.from_json)
    optimizer = document.get("optimizer")
    if not isinstance(optimizer, dict) or not isinstance(optimizer.get("spec"), str):
        raise UsageError(f'{path}: "optimizer" must be an object with a "spec" string')
    version = None if optimizer.get("version") is None else str(optimizer["version"])
    counts = [document.get(name) for name in ("reach", "left_out")]
    for it in counts:
        if it is not None and not (isinstance(it, dict) and {*map(type, it.values())} <= {int}):
            raise UsageError(f'{path}: "reach" and "left_out" must be objects that hold counts')
    rows = tuple(one_per_case(results))
    return Run(optimizer["spec"], version, rows, bool(document.get("incomplete")), *counts)
