"""The model-labelled causes in benchmarks/causes/, each with a case that shows it."""

import csv
from dataclasses import dataclass
from pathlib import Path

_FOLDER = Path(__file__).parent.with_name("causes")


@dataclass(frozen=True)
class Label:
    optimizer: str
    transform: str
    case: str
    verdict: str
    cause: str


def read_labels() -> list[Label]:
    labels: dict[tuple[str, str], Label] = {}
    for path in sorted(_FOLDER.glob("*.tsv")):
        with path.open(encoding="utf-8", newline="") as file:
            for row in csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE):
                labels.setdefault((row["cause"], row["optimizer"]), Label(**row))
    return list(labels.values())
