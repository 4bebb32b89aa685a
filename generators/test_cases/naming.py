"""Names that are readable and do not depend on torch's numbering of its trace."""

from collections import Counter

from onnx import GraphProto


def name_tensors(graph: GraphProto) -> None:
    """`input`, `output_0`, `conv_weight`, and `gemm_1` for what the second Gemm gives."""
    names = {value.name: f"output_{place}" for place, value in enumerate(graph.output)}
    names[graph.input[0].name] = "input"
    for place, weight in enumerate(graph.initializer):
        folded = weight.name.startswith("onnx::")
        names[weight.name] = f"weight_{place}" if folded else weight.name.replace(".", "_")
    counts: Counter[str] = Counter()
    for node in graph.node:
        for output in node.output:
            names.setdefault(output, f"{node.op_type.lower()}_{counts[node.op_type]}")
            counts[node.op_type] += 1

    for node in graph.node:
        node.input[:] = [names.get(name, name) for name in node.input]
        node.output[:] = [names[name] for name in node.output]
    for value in (*graph.input, *graph.output):
        value.name = names[value.name]
    for weight in graph.initializer:
        weight.name = names[weight.name]


def name_nodes(graph: GraphProto) -> None:
    """A pin holds no node names, but exported models have them."""
    for place, node in enumerate(graph.node):
        node.name = f"{node.op_type}_{place}"
