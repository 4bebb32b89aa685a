"""One model on one input, in each kind of arithmetic."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

from onnx_conformance.oracle.execution.arrays import leaves
from onnx_conformance.oracle.execution.crashes import may_fail
from onnx_conformance.oracle.execution.interpreter import Arithmetic, Interpreter, Step, Trace
from onnx_conformance.oracle.execution.kernels import Operation, Values
from onnx_conformance.oracle.settings import Feed
from onnx_conformance.oracle.tolerance.float64 import Float64
from onnx_conformance.oracle.tolerance.perturbation import Perturbation, perturbations

_MOST_PAIRS, _FEWEST_PAIRS = 12, 2  # Two pairs include a wild one; twelve leave little to luck.
_MOST_STEPS_FOR_REFERENCE = 100  # onnx.reference takes milliseconds for each.
_AMPLIFICATION = 8  # The factor on the original's own error, see explanations.py.
# Work is counted in elements and not in seconds, so that a busy machine gives the same verdict.
_WORK_OF_A_STEP = 20_000
_WORK_ALLOWED, _WORK_ALLOWED_FOR_A_NODE = 2e8, 5e6


class Runs:
    """Each kind of run gives the model's outputs, or None where that arithmetic makes it fail."""

    def __init__(self, interpreter: Interpreter, feed: Feed) -> None:
        self._interpreter = interpreter
        self._feed = feed

    @cached_property
    def plain(self) -> Trace:
        return self._interpreter.run(self._feed)

    @cached_property
    def pairs(self) -> int:
        """How many pairs of perturbed runs can be afforded."""
        steps = self.plain.steps
        computed = (leaf for step in steps for t in step.outputs for _, leaf in leaves(t.value))
        work = sum(leaf.size for leaf in computed) + _WORK_OF_A_STEP * (len(steps) + 1)
        nodes = len({step.operation for step in steps if step.operation.function is None})
        affordable = (_WORK_ALLOWED + _WORK_ALLOWED_FOR_A_NODE * nodes) // (2 * work)
        return min(max(int(affordable), _FEWEST_PAIRS), _MOST_PAIRS)

    def perturbed(self, perturbation: Perturbation) -> Values | None:
        steps: dict[Operation, list[Step]] = defaultdict(list)
        for step in reversed(self.plain.steps):
            steps[step.operation].append(step)

        def arithmetic(operation: Operation, operands: Values) -> Values:
            twins = steps[operation]
            plain = [tensor.stored for tensor in twins.pop().inputs] if twins else None
            return perturbation.apply(operation, operands, plain)

        return self._results(arithmetic)

    def all_perturbed(self) -> Iterator[Values]:
        runs = (self.perturbed(it) for pair in range(self.pairs) for it in perturbations(pair))
        return filter(None, runs)

    @cached_property
    def amplified(self) -> list[Values]:
        """A few runs with errors several times as large."""
        kinds = (Perturbation(n, sign, gain=_AMPLIFICATION) for n in (0, 1) for sign in (1, -1))
        return list(filter(None, map(self.perturbed, kinds)))

    @cached_property
    def in_float64(self) -> Values | None:
        return self._results(self._float64)

    @cached_property
    def with_float64_sums(self) -> Values | None:
        return self._results(self._float64.in_sums_only)

    @cached_property
    def _float64(self) -> Float64:
        return Float64(use_reference=len(self.plain.steps) <= _MOST_STEPS_FOR_REFERENCE)

    def _results(self, arithmetic: Arithmetic) -> Values | None:
        with may_fail():
            return self._interpreter.results(self._feed, arithmetic)
        return None
