"""A stretch of a run: the steps that lead to a tensor from values that are taken as given."""

from collections import defaultdict, deque
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from onnx import NodeProto

from onnx_conformance.oracle.execution.arrays import leaves
from onnx_conformance.oracle.execution.interpreter import Step, Trace, TracedTensor
from onnx_conformance.oracle.execution.kernels import Dialect, Operation, Values
from onnx_conformance.oracle.lossy.arithmetic import as_declared

Given = Mapping[TracedTensor, Any]
IsStart = Callable[[TracedTensor], bool]


@dataclass(eq=False)
class Stretch:
    result: TracedTensor
    steps: list[Step]
    starts: list[TracedTensor]

    @cached_property
    def constants(self) -> list[TracedTensor]:
        return [it for it in self.starts if it.is_steady and it.stored is not None]

    @cached_property
    def tensors(self) -> list[TracedTensor]:
        return [tensor for step in self.steps for tensor in step.outputs]

    @cached_property
    def operators(self) -> list[str]:
        return [step.operation.op_type for step in self.steps]

    def run(self, given: Given, apply: Callable[[Step, Values], Values] | None = None) -> Any:
        """The result, with these values in place of those that the trace holds."""
        values = {it: it.value for it in self.starts if it not in given} | dict(given)
        for step in self.steps:
            operands = [values[it] for it in step.inputs]
            results = apply(step, operands) if apply else as_declared(step.operation, operands)
            for tensor, value in zip(step.outputs, results, strict=True):
                values.setdefault(tensor, value)  # It may have been given.
        return values[self.result]


class TraceIndex:
    def __init__(self, trace: Trace) -> None:
        self.trace = trace
        self.producers = {tensor: step for step in trace.steps for tensor in step.outputs}
        self._places = {step: place for place, step in enumerate(trace.steps)}
        self._readers: dict[TracedTensor, list[Step]] = defaultdict(list)
        for step in trace.steps:
            for tensor in step.inputs:
                self._readers[tensor].append(step)

    def operator_of(self, tensor: TracedTensor) -> str:
        return self.producers[tensor].operation.op_type if tensor in self.producers else ""

    def stretch_to(self, result: TracedTensor, is_start: IsStart) -> Stretch:
        steps: set[Step] = set()
        starts: dict[TracedTensor, None] = {}
        pending, seen = [result], {result}
        while pending:
            tensor = pending.pop()
            if tensor not in self.producers or is_start(tensor):
                starts[tensor] = None
                continue
            steps.add(step := self.producers[tensor])
            pending += [it for it in dict.fromkeys(step.inputs) if it not in seen]
            seen.update(step.inputs)
        return Stretch(result, sorted(steps, key=self._places.__getitem__), list(starts))

    def reached_from(self, starts: Collection[TracedTensor]) -> Iterator[TracedTensor]:
        """These tensors, and then all that can be computed from them alone, nearest first."""
        known, pending = set(starts), deque(starts)
        while pending:
            yield (tensor := pending.popleft())
            for step in self._readers[tensor]:
                if all(it.is_steady or it in known for it in step.inputs):
                    pending += [it for it in step.outputs if not it.is_steady and it not in known]
                    known.update(step.outputs)


def with_flat_outputs(trace: Trace) -> Trace:
    """With a last step that joins the tensors of each sequence or map that is an output."""
    flat = Trace(list(trace.steps), trace.inputs, [])
    for output in trace.outputs:
        if not isinstance(output.value, np.ndarray):
            joining = Operation(NodeProto(op_type="Identity"), Dialect(b"", ()), False, _joined)
            joined = TracedTensor(output.name, _joined(output.value))
            flat.steps.append(Step(joining, [output], [joined]))
            output = joined
        flat.outputs.append(output)
    return flat


def _joined(value: Any) -> Any:
    tensors = [leaf.ravel() for path, leaf in leaves(value) if not path.endswith(".keys")]
    return np.concatenate(tensors or [np.zeros(0)])
