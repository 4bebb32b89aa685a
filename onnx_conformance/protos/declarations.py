"""What a graph declares of its inputs and outputs: their types and shapes."""

from collections.abc import Sequence

from onnx import GraphProto, TensorProto, TypeProto, ValueInfoProto

Dimension = int | str | None
"""A size, a symbol, or None where it is anonymous."""


def fed_inputs(graph: GraphProto) -> list[ValueInfoProto]:
    """The inputs that a caller has to supply."""
    constants = _initializer_names(graph)
    return [value for value in graph.input if value.name not in constants]


def listed_initializers(graph: GraphProto) -> set[str]:
    """The inputs that have a default."""
    return _initializer_names(graph) & {value.name for value in graph.input}


def keeps_listed_initializers(graph: GraphProto, strict: bool | None) -> bool:
    """Whether they must stay inputs. Unless the user says, they must where the author chose them.

    A model that lists every initializer, as IR version 3 demands, only lists its weights.
    """
    if strict is not None:
        return strict
    return 0 < len(listed_initializers(graph)) < len(_initializer_names(graph))


def _initializer_names(graph: GraphProto) -> set[str]:
    sparse = (it.values for it in graph.sparse_initializer)
    return {tensor.name for tensor in (*graph.initializer, *sparse)}


def innermost(kind: TypeProto) -> TypeProto:
    """The type inside any sequences and optionals."""
    field = kind.WhichOneof("value")
    if field in ("sequence_type", "optional_type"):
        return innermost(getattr(kind, field).elem_type)
    return kind


def dimensions(kind: TypeProto) -> list[Dimension] | None:
    """None where the rank is unknown. Some exporters write -1 or `?` for an anonymous size."""
    tensor = innermost(kind).tensor_type
    if not tensor.HasField("shape"):
        return None
    return [
        (dim.dim_value if dim.dim_value >= 0 else None)
        if dim.HasField("dim_value")
        else (None if dim.dim_param in ("", "?", "-1") else dim.dim_param)
        for dim in tensor.shape.dim
    ]


def symbols_of(value: ValueInfoProto) -> dict[int, str]:
    """For each dynamic axis, its symbol. An anonymous one goes by the name and axis, as `x:0`."""
    dims = enumerate(dimensions(value.type) or ())
    return {axis: dim or f"{value.name}:{axis}" for axis, dim in dims if not isinstance(dim, int)}


def admits(kind: TypeProto, shape: Sequence[int]) -> bool:
    """Whether a tensor of this shape has the declared rank and fixed sizes."""
    dims = dimensions(kind)
    if dims is None or len(dims) != len(shape):
        return dims is None
    return all(dim == size for dim, size in zip(dims, shape, strict=True) if isinstance(dim, int))


def format_shape(dims: Sequence[Dimension] | None) -> str:
    if dims is None:
        return "an unknown rank"
    return f"[{', '.join('?' if dim is None else str(dim) for dim in dims)}]"


def type_name(kind: TypeProto) -> str:
    match kind.WhichOneof("value"):
        case "sequence_type":
            return f"sequence({type_name(kind.sequence_type.elem_type)})"
        case "optional_type":
            return f"optional({type_name(kind.optional_type.elem_type)})"
        case "map_type":
            key = element_name(kind.map_type.key_type)
            return f"map({key}, {type_name(kind.map_type.value_type)})"
        case "sparse_tensor_type":
            return f"sparse({element_name(kind.sparse_tensor_type.elem_type)})"
    return element_name(kind.tensor_type.elem_type)


def element_name(code: int) -> str:
    known = TensorProto.DataType.DESCRIPTOR.values_by_number.get(code)
    return str(known.name).lower() if known else f"type {code}"
