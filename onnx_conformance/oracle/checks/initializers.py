"""With strict initializers, one that is listed as an input can still be overridden."""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np
from onnx import ModelProto

from onnx_conformance import files
from onnx_conformance.oracle.comparison import Comparison
from onnx_conformance.oracle.execution.arrays import is_float
from onnx_conformance.oracle.execution.crashes import RunFailed
from onnx_conformance.oracle.inputs.trials import Trial
from onnx_conformance.oracle.settings import Feed
from onnx_conformance.oracle.verdict import Verdict

ORDER = 120


def check(comparison: Comparison) -> Verdict | None:
    if not comparison.settings.strict_initializers:
        return None
    for name, feed in _overriding_feeds(comparison.original.model, comparison.agreed[0]):
        if all(it.name != name for it in comparison.candidate.model.graph.input):
            continue
        with suppress(RunFailed):
            fault = comparison.fault_on(Trial(feed, comparison.original.run(feed)))
            if fault is not None:
                detail = f"input {name} no longer overrides its initializer: {fault.detail}"
                return Verdict("interface", detail, fault.first_difference, feed)
    return None


def _overriding_feeds(model: ModelProto, feed: Feed) -> Iterator[tuple[str, Feed]]:
    """The feed with other values for one initializer that is listed as an input, for each."""
    listed = {value.name for value in model.graph.input}
    for tensor in model.graph.initializer:
        if tensor.name in listed and not (value := files.tensor_array(tensor)).dtype.hasobject:
            if is_float(value.dtype):
                other = value * 1.5 + 0.25
            else:
                other = ~value if value.dtype == np.bool_ else value + 1
            yield tensor.name, {**feed, tensor.name: np.asarray(other, value.dtype)}
            if value.dtype.kind == "i" and value.size > 1:  # A shape must keep its product.
                yield tensor.name, {**feed, tensor.name: np.roll(value, 1)}
