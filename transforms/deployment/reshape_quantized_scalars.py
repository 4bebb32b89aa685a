"""A constant of shape () that enters QuantizeLinear or DequantizeLinear gets shape (1,)."""

from onnx_conformance.rewrite import (
    APPLIED,
    NO_MATCH,
    Graph,
    Node,
    Operand,
    Outcome,
    Refused,
    Tensor,
    transform,
)

_QUANTIZERS = ("QuantizeLinear", "DequantizeLinear")
_BROADCASTERS = (
    *("Add", "Sub", "Mul", "Div", "Pow", "Mod", "PRelu", "Max", "Min", "Sum", "Mean", "Where"),
    *("Equal", "Greater", "GreaterOrEqual", "Less", "LessOrEqual"),
)


@transform(root=_QUANTIZERS)
def reshape_quantized_scalars(graph: Graph, quantizer: Node) -> Outcome:
    scalar = quantizer.inputs[0]
    if not scalar.is_constant or scalar.shape != ():
        return NO_MATCH
    replacements = _as_vectors(graph, quantizer, graph.values(scalar).reshape(1))
    if not replacements:
        return Refused("nothing reads the result")

    for reader, index, vector in replacements:
        graph.rewire(reader, index, vector)
    return APPLIED


def _as_vectors(graph: Graph, quantizer: Node, source: Operand) -> list[tuple[Node, int, Tensor]]:
    """Repeat the quantizers from this one on. Returns each input that is to read a new result."""
    scalar = quantizer.outputs[0]
    if graph.is_output(scalar):
        raise Refused(f"the output {scalar.name} would change its rank")
    vector = graph.emit(quantizer.op, [source, *quantizer.inputs[1:]], **quantizer.attrs)
    replacements = []
    for reader in graph.readers(scalar):
        places = [index for index, tensor in enumerate(reader.inputs) if tensor is scalar]
        if reader.op in _QUANTIZERS and places == [0] and reader.scope is graph.scope:
            replacements += _as_vectors(graph, reader, vector)
            continue
        if reader.op not in _BROADCASTERS:
            raise Refused(f"the {reader.op} that reads it does not broadcast")
        if not any(operand.shape for operand in reader.inputs):
            raise Refused(f"the result of the {reader.op} that reads it may change its rank")
        replacements += [(reader, index, vector) for index in places]
    return replacements
