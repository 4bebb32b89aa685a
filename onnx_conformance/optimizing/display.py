"""What the command shows of a model before and after."""

from collections import Counter
from dataclasses import dataclass

from onnx_conformance.files.limits import readable_size
from onnx_conformance.results.terminal import table


@dataclass(frozen=True)
class Census:
    operators: Counter[str]
    size: int


def before_and_after(before: Census, after: Census) -> str:
    names = sorted(before.operators | after.operators, key=str)  # A corrupt name is bytes.
    counts = [(name, before.operators[name], after.operators[name]) for name in names]
    counts.append(("operators", before.operators.total(), after.operators.total()))
    rows = [(name, old, new, f"{new - old:+}" if new != old else "") for name, old, new in counts]
    sizes = ("size", readable_size(before.size), readable_size(after.size), "")
    return table([("", "before", "after", ""), *rows, sizes])
