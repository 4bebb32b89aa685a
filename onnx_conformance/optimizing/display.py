"""What the command shows of a model before and after."""

from collections import Counter
from dataclasses import dataclass
from typing import Self

from onnx import ModelProto

from onnx_conformance.files.limits import readable_size
from onnx_conformance.protos.declarations import listed_initializers
from onnx_conformance.protos.walk import operator_counts
from onnx_conformance.results.terminal import table


@dataclass(frozen=True)
class Counts:
    operators: Counter[str]
    size: int
    listed: set[str]
    """The initializers that are listed as inputs."""

    @classmethod
    def of(cls, model: ModelProto, size: int) -> Self:
        return cls(operator_counts(model), size, listed_initializers(model.graph))


def before_and_after(before: Counts, after: Counts) -> str:
    names = sorted(before.operators | after.operators, key=str)  # A corrupt name is bytes.
    counts = [(name, before.operators[name], after.operators[name]) for name in names]
    counts.append(("operators", before.operators.total(), after.operators.total()))
    rows = [(name, old, new, f"{new - old:+}" if new != old else "") for name, old, new in counts]
    sizes = ("size", readable_size(before.size), readable_size(after.size), "")
    text = table([("", "before", "after", ""), *rows, sizes])
    if unlisted := len(before.listed - after.listed):
        text += (
            f"\nunlisted {unlisted} of the {len(before.listed)} initializers that were inputs; "
            "--strict-initializers keeps them"
        )
    return text
