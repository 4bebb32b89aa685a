"""The decorators that turn a function into a transform."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from onnx_conformance.rewrite.graph import Graph
from onnx_conformance.rewrite.ir import Node
from onnx_conformance.rewrite.outcome import Outcome

ANY = "*"
"""As a root: every node, of any domain."""


@dataclass(frozen=True)
class Transform:
    name: str
    presets: tuple[str, ...]
    roots: tuple[str, ...] = ()
    on_node: Callable[[Graph, Node], Outcome] | None = None
    on_graph: Callable[[Graph], Outcome] | None = None
    priority: int = 0
    """Where several transforms match one node, the highest goes first."""
    undoes_lowering: bool = False
    """Whether `npu` must leave it out."""


def transform(
    root: str | Sequence[str],
    presets: Sequence[str] = (),
    priority: int = 0,
    undoes_lowering: bool = False,
) -> Callable[[Callable[[Graph, Node], Outcome]], Transform]:
    """Try the function on each node whose operator is `root`, in subgraphs too."""
    roots = (root,) if isinstance(root, str) else tuple(root)
    return lambda rewrite: Transform(
        rewrite.__name__, tuple(presets), roots, rewrite, None, priority, undoes_lowering
    )


def graph_transform(
    presets: Sequence[str] = (), undoes_lowering: bool = False
) -> Callable[[Callable[[Graph], Outcome]], Transform]:
    """Try the function on the whole model, for a rewrite that starts from no node."""
    return lambda rewrite: Transform(
        rewrite.__name__, tuple(presets), on_graph=rewrite, undoes_lowering=undoes_lowering
    )
