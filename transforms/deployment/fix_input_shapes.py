"""Each input gets the shape that `--input-shape` gives, and all declared shapes follow."""

from collections.abc import Mapping

from onnx_conformance.errors import UsageError
from onnx_conformance.rewrite import (
    APPLIED,
    NO_MATCH,
    Dim,
    Graph,
    Outcome,
    Refused,
    Shape,
    Tensor,
    graph_transform,
)

from ._interface import describe, fed_inputs, named_inputs, redeclare, set_input_shapes

_FLAG = "--input-shape"


@graph_transform()
def fix_input_shapes(graph: Graph) -> Outcome:
    wanted = {name: tuple(map(int, shape)) for name, shape in graph.options.input_shapes.items()}
    dynamic = ", ".join(_dynamic_inputs(graph))
    if dynamic and not wanted:
        raise UsageError(
            f"fix_input_shapes needs sizes for the dynamic dimensions of {dynamic}; "
            f"give each input's whole shape, as in {_FLAG} NAME=1,3,224,224"
        )
    inputs = named_inputs(graph, wanted, _FLAG)
    bound = _bind_symbols(inputs, wanted)
    if all(inputs[name].shape == shape for name, shape in wanted.items()):
        return Refused(f"no {_FLAG} is given for {dynamic}") if dynamic else NO_MATCH

    implied = {
        name: tuple(bound.get(dim, dim) for dim in tensor.shape)
        for name, tensor in fed_inputs(graph).items()
        if tensor.shape is not None
    }
    tolerated = set_input_shapes(graph, {})
    for objection in set_input_shapes(graph, implied | wanted):
        if objection not in tolerated:
            shapes = ", ".join(describe(name, shape) for name, shape in wanted.items())
            raise UsageError(f"{_FLAG}: the model cannot run on {shapes}: {objection}")
    redeclare(graph, keeps_unknown=True)
    return APPLIED


def _dynamic_inputs(graph: Graph) -> list[str]:
    return [
        f"{name} (of any rank)" if tensor.shape is None else describe(name, tensor.shape)
        for name, tensor in fed_inputs(graph).items()
        if tensor.shape is None or any(isinstance(dim, str) for dim in tensor.shape)
    ]


def _bind_symbols(inputs: Mapping[str, Tensor], wanted: Mapping[str, Shape]) -> dict[Dim, Dim]:
    """The size that each symbol takes, if the wanted shapes fit the declared ones."""
    bound: dict[Dim, Dim] = {}
    for name, shape in wanted.items():
        declared = inputs[name].shape
        misfit = f"{_FLAG}: {describe(name, shape)} does not fit"
        if any(int(size) < 0 for size in shape):
            raise UsageError(f"{_FLAG}: {describe(name, shape)} has a negative size")
        if declared is None:
            continue
        if len(declared) != len(shape):
            raise UsageError(f"{misfit} {describe(name, declared)}: the rank differs")
        for axis, (dim, size) in enumerate(zip(declared, shape, strict=True)):
            fixed = dim if isinstance(dim, int) else bound.setdefault(dim, size)
            if fixed != size:
                raise UsageError(f"{misfit} {describe(name, declared)}: axis {axis} is {fixed}")
    return bound
