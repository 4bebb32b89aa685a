"""The model-labelled causes in benchmarks/causes/, and what is kept for each.

A label names the case in which its cause was first seen. From then on it has a model of its own in
docs/findings/, and a row in benchmarks/causes/confirmed/ for as long as that shows the fault.
"""

import csv
import re
from collections.abc import Iterable
from dataclasses import astuple, dataclass
from pathlib import Path

from onnx_conformance.optimizers import KNOWN_OPTIMIZERS
from onnx_conformance.results import Result, Run, read_results, write_results
from onnx_conformance.results.judgement import HUNT
from onnx_conformance.runtimes.spec import KNOWN_RUNTIMES

SUBJECTS = (*KNOWN_OPTIMIZERS, *KNOWN_RUNTIMES)
_ROOT = Path(__file__).parents[2]
LABELS = _ROOT / "benchmarks" / "causes"
PAGE = _ROOT / "docs" / "findings.md"
# ONNX text cannot hold every model, nor say how a tensor is encoded.
_MODEL_SUFFIXES = (".onnxtxt", ".txtpb")


@dataclass(frozen=True)
class Label:
    optimizer: str
    """Or a runtime."""
    transform: str
    case: str
    verdict: str
    cause: str

    @property
    def name(self) -> str:
        return "_".join(re.findall(r"[a-z0-9]+", self.cause.lower().replace("'", "")))

    @property
    def is_hunted(self) -> bool:
        return self.transform == HUNT

    @property
    def model_paths(self) -> list[Path]:
        """Where its model may be, the most readable first."""
        return [PAGE.with_suffix("") / self.optimizer / (self.name + it) for it in _MODEL_SUFFIXES]

    @property
    def model_path(self) -> Path | None:
        return next(filter(Path.exists, self.model_paths), None)


def every_label() -> list[Label]:
    """The suite's come first. A cause that shows as several findings has a label for each."""
    labels = []
    for path in sorted(LABELS.glob("*.tsv")):
        with path.open(encoding="utf-8", newline="") as file:
            rows = csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE)
            labels += [Label(**row) for row in rows]
    return sorted(labels, key=lambda it: it.is_hunted)


def read_labels() -> list[Label]:
    """One for each cause in each optimizer."""
    labels: dict[tuple[str, str], Label] = {}
    for label in every_label():
        labels.setdefault((label.optimizer, label.name), label)
    return list(labels.values())


def append_label(label: Label) -> None:
    source = "hunts" if label.is_hunted else "suite"
    path = LABELS / f"{'runtimes' if label.optimizer in KNOWN_RUNTIMES else source}.tsv"
    with path.open("a", encoding="utf-8", newline="") as file:
        file.write("\t".join(astuple(label)) + "\n")


def read_confirmed(optimizer: str) -> Run:
    """A row's `case` is its label's name."""
    path = _confirmed_path(optimizer)
    return read_results(path) if path.exists() else Run(optimizer, None, ())


def write_confirmed(optimizer: str, version: str, rows: Iterable[Result]) -> None:
    write_results(_confirmed_path(optimizer), optimizer, version, rows)


def _confirmed_path(optimizer: str) -> Path:
    return LABELS / "confirmed" / f"{optimizer}.json"
