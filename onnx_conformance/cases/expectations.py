"""What must be gone from a result or may remain, so that any equally good answer passes."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

from onnx import ModelProto

from onnx_conformance.protos.walk import operator_counts

_ALTERNATIVES = "_or_"
_EVERY_OPERATOR = "nodes"


@dataclass(frozen=True)
class Expectation:
    description: str
    _test: Callable[[ModelProto, Counter[str]], bool]

    def is_met(self, model: ModelProto) -> bool:
        return self._test(model, Counter())

    def allowing(self, extra: Counter[str]) -> "Expectation":
        """The same expectation of a model to which a context has added these operators."""
        return Expectation(self.description, lambda model, more: self._test(model, more + extra))

    def __and__(self, other: "Expectation") -> "Expectation":
        return Expectation(
            f"{self.description}, and {other.description}",
            lambda model, extra: self._test(model, extra) and other._test(model, extra),
        )


def at_most(**limits: int) -> Expectation:
    """`Gemm=1` counts one operator, `Gemm_or_MatMul=1` several together, and `nodes=1` all.

    Subgraphs count; Constant nodes do not.
    """
    return _counting("at most", limits, lambda found, limit, extra: found <= limit + extra)


def at_least(**limits: int) -> Expectation:
    return _counting("at least", limits, lambda found, limit, _: found >= limit)


def exactly(**limits: int) -> Expectation:
    return _counting("exactly", limits, lambda found, limit, extra: 0 <= found - limit <= extra)


def none_of(*operators: str) -> Expectation:
    limit = at_most(**dict.fromkeys(operators, 0))
    return Expectation(f"no {' or '.join(operators)}", limit._test)


def holds(description: str, test: Callable[[ModelProto], bool]) -> Expectation:
    """For what counting operators cannot say. The test gets any optimizer's valid result."""
    return Expectation(description, lambda model, _: test(model))


def _counting(
    relation: str, limits: dict[str, int], is_within: Callable[[int, int, int], bool]
) -> Expectation:
    def test(model: ModelProto, extra: Counter[str]) -> bool:
        found = operator_counts(model)
        return all(
            is_within(_count(found, key), limit, _count(extra, key))
            for key, limit in limits.items()
        )

    counts = (f"{limit} {key.replace(_ALTERNATIVES, ' or ')}" for key, limit in limits.items())
    return Expectation(f"{relation} {', '.join(counts)}", test)


def _count(counts: Counter[str], key: str) -> int:
    if key == _EVERY_OPERATOR:
        return counts.total()
    return sum(counts[operator] for operator in key.split(_ALTERNATIVES))
