"""Runs transforms over a model until nothing changes."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

import numpy as np
from onnx import ModelProto

from onnx_conformance.errors import UsageError
from onnx_conformance.registry.options import Options
from onnx_conformance.rewrite.graph import Graph
from onnx_conformance.rewrite.ir import Node, Scope
from onnx_conformance.rewrite.outcome import APPLIED, Outcome, Refused
from onnx_conformance.rewrite.presets import load_transform, plan
from onnx_conformance.rewrite.transform import ANY, Transform
from onnx_conformance.rewrite.writing import write_model

# Far more than any transform that ends needs, and few enough to stop one that does not.
_REWRITES_A_NODE = 50
_REWRITES_FOR_ANY_MODEL = 5000


@dataclass(frozen=True)
class Decision:
    """A rewrite, or a refusal with its reason. As text it is a line of `--explain`."""

    transform: str
    place: str
    refusal: str | None = None

    def __str__(self) -> str:
        if self.refusal is None:
            return f"{self.transform}: applied at {self.place}"
        return f"{self.transform}: refused at {self.place}: {self.refusal}"


Explain = Callable[[Decision], None]


class TransformFailed(Exception):
    """A transform raised, or never stopped rewriting."""

    def __init__(self, transform: str, reason: str) -> None:
        super().__init__(transform, reason)
        self.transform = transform
        self.reason = reason

    def __str__(self) -> str:
        return f"{self.transform}: {self.reason}"


def apply(
    model: ModelProto,
    passes: Sequence[str] | None = None,
    *,
    preset: str = "simplify",
    options: Options | None = None,
    without: Collection[str] = (),
    explain: Explain | None = None,
) -> ModelProto:
    """A rewritten, unverified copy. `explain` is told of each rewrite and each refusal."""
    stages = [
        [load_transform(name) for name in stage if name not in without]
        for stage in plan(passes, preset)
    ]
    return run_stages(model, stages, options, explain)


def run_stages(
    model: ModelProto,
    stages: Sequence[Sequence[Transform]],
    options: Options | None = None,
    explain: Explain | None = None,
) -> ModelProto:
    """Like `apply`, for transforms that need not be this package's."""
    graph = Graph(model, options or Options())
    # Transforms look at what they have folded, and refuse what is not finite.
    with np.errstate(all="ignore"):
        rewrites = sum(_Stage(graph, transforms, explain).run() for transforms in stages)
    if rewrites:
        return write_model(graph)
    unchanged = ModelProto()
    unchanged.CopyFrom(model)
    return unchanged


class _Stage:
    def __init__(
        self, graph: Graph, transforms: Sequence[Transform], explain: Explain | None
    ) -> None:
        self._graph = graph
        self._transforms = sorted(transforms, key=lambda it: -it.priority)
        self._by_operator: dict[str, list[Transform]] = {}
        self._explain = explain
        self._refusals: list[Decision] = []
        self._rewrites = 0
        size = sum(len(it.nodes) + len(it.initializers) for it in graph.main.with_nested())
        size += sum(len(function.node) for function in graph.functions) * len(graph.main.nodes)
        self._limit = _REWRITES_FOR_ANY_MODEL + _REWRITES_A_NODE * size

    def run(self) -> int:
        while True:
            before = self._rewrites
            self._refusals.clear()
            self._graph.memo.clear()
            self._graph.kept.clear()
            self._sweep(self._graph.main)
            for transform in self._transforms:
                if transform.on_graph is not None:
                    self._try(transform, None)
            if self._rewrites == before:
                break
        # Only the last sweep's refusals are final.
        if self._explain is not None:
            for refusal in self._refusals:
                self._explain(refusal)
        return self._rewrites

    def _sweep(self, scope: Scope) -> None:
        """Visit each node after its inputs, and a rewrite's new nodes right after the rewrite."""
        pending = scope.ordered()[::-1]
        while pending:
            node = pending.pop()
            if node.is_removed:
                continue
            for body in node.bodies:
                self._sweep(body)
            if node.needs_inference or node.bodies:
                self._graph.inference.infer(node)
            for transform in self._candidates(node.op):
                if node in self._graph.kept and ANY not in transform.roots:
                    continue
                added = self._try(transform, node)
                if added is not None:
                    pending.extend(reversed(added))
                    break

    def _candidates(self, op: str) -> list[Transform]:
        if op not in self._by_operator:
            self._by_operator[op] = [it for it in self._transforms if {op, ANY} & set(it.roots)]
        return self._by_operator[op]

    def _try(self, transform: Transform, root: Node | None) -> list[Node] | None:
        """The nodes that the transform added, or None where it did not apply."""
        place = "" if self._explain is None else _describe(root)
        self._graph.begin(root)
        outcome = self._call(transform, root)
        added = self._graph.finish(applied=outcome is APPLIED)
        if outcome is not APPLIED:
            if place and isinstance(outcome, Refused):
                self._refusals.append(Decision(transform.name, place, str(outcome)))
            return None
        self._rewrites += 1
        if self._rewrites > self._limit:
            raise TransformFailed(transform.name, f"still rewriting after {self._limit} rewrites")
        if self._explain is not None:
            self._explain(Decision(transform.name, place))
        return added

    def _call(self, transform: Transform, root: Node | None) -> Outcome:
        try:
            if root is None:
                assert transform.on_graph is not None
                return transform.on_graph(self._graph)
            assert transform.on_node is not None
            return transform.on_node(self._graph, root)
        except Refused as refusal:
            return refusal.with_traceback(None)
        except UsageError:
            raise
        except Exception as error:
            raise TransformFailed(transform.name, f"{type(error).__name__}: {error}") from error


def _describe(node: Node | None) -> str:
    if node is None:
        return "the model"
    return f"{node.op} {node.name or next((it.name for it in node.outputs if it.name), '')}"
