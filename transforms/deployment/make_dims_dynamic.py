"""Each axis that `--dynamic` names becomes a symbol, if the model then runs at other sizes."""

from onnx_conformance.errors import UsageError
from onnx_conformance.protos.names import Names
from onnx_conformance.rewrite import (
    APPLIED,
    NO_MATCH,
    Graph,
    Outcome,
    Refused,
    Shape,
    graph_transform,
)
from onnx_conformance.rewrite.writing import write_model

from ._interface import describe, fed_inputs, named_inputs, redeclare, set_input_shapes
from ._targets import target_loosener
from ._trials import Place, Trials

_FLAG = "--dynamic"


@graph_transform()
def make_dims_dynamic(graph: Graph) -> Outcome:
    sizes = _sizes_to_free(graph)
    if not sizes:
        return NO_MATCH
    original = write_model(graph)
    # Only a run can tell, so a copy goes first. Reshape targets change only where they must.
    for loosens_targets in (False, True):
        copy = Graph(original, graph.options)
        _free(copy, [[place] for place in sizes], loosens_targets)
        trials = Trials(original, write_model(copy), sizes)
        failure = trials.failure()
        if failure is None:
            _free(graph, trials.groups(), loosens_targets)
            return APPLIED
    return Refused(f"the model does not run at other sizes: {failure}")


def _sizes_to_free(graph: Graph) -> dict[Place, int]:
    if not graph.options.dynamic:
        shapes = (describe(name, it.shape or ()) for name, it in fed_inputs(graph).items())
        raise UsageError(
            f"make_dims_dynamic needs to know which axes of {', '.join(shapes)} to free, "
            f"as in {_FLAG} NAME=0,2,3"
        )
    sizes = {}
    for name, tensor in named_inputs(graph, graph.options.dynamic, _FLAG).items():
        shape = tensor.shape
        if shape is None:
            continue
        for axis in graph.options.dynamic[name]:
            if not -len(shape) <= axis < len(shape):
                raise UsageError(f"{_FLAG}: {describe(name, shape)} has no axis {axis}")
            if isinstance(size := shape[axis], int):
                sizes[name, axis % len(shape)] = size
    return sizes


def _symbols(graph: Graph, groups: list[list[Place]]) -> dict[Place, str]:
    """A new symbol for each group, since equal symbols declare equal sizes."""
    declared = (it.declared for it in (*graph.main.inputs, *graph.main.outputs) if it.declared)
    names = Names(dim.dim_param for it in declared for dim in it.type.tensor_type.shape.dim)
    symbols: dict[Place, str] = {}
    for group in groups:
        name, axis = group[0]
        symbols |= dict.fromkeys(group, names.fresh(f"{name}_dim{axis}"))
    return symbols


def _free(graph: Graph, groups: list[list[Place]], loosens_targets: bool) -> None:
    inputs, symbols = fed_inputs(graph), _symbols(graph, groups)
    shapes: dict[str, Shape] = {}
    for name, _ in symbols:
        dims = enumerate(inputs[name].shape or ())
        shapes[name] = tuple(symbols.get((name, axis), dim) for axis, dim in dims)
    set_input_shapes(graph, shapes, target_loosener(graph) if loosens_targets else None)
    redeclare(graph, keeps_unknown=False)
