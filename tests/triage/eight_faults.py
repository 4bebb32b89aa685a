"""A small optimizer with one missing guard in each of its eight passes."""

from onnx import helper, numpy_helper


def attributes(node):
    return {it.name: helper.get_attribute_value(it) for it in node.attribute}


def constants(graph):
    return {it.name: numpy_helper.to_array(it) for it in graph.initializer}


def pairs(graph, first_op, second_op):
    """Each node with the producer of its first input."""
    producers = {node.output[0]: node for node in graph.node if node.op_type == first_op}
    seconds = (node for node in graph.node if node.op_type == second_op)
    return [(producers[it.input[0]], it) for it in seconds if it.input[0] in producers]


def become(node, op, inputs, **settings):
    node.CopyFrom(helper.make_node(op, list(inputs), list(node.output), **settings))


def fuse_transposes(graph):
    """Composes them in the wrong order."""
    for first, second in pairs(graph, "Transpose", "Transpose"):
        if first.attribute and second.attribute:
            inner, outer = attributes(first)["perm"], attributes(second)["perm"]
            become(second, "Transpose", first.input, perm=[outer[axis] for axis in inner])


def drop_neutral(graph):
    """The constant may broadcast."""
    known = constants(graph)
    for node in graph.node:
        neutral = {"Add": 0, "Sub": 0, "Mul": 1, "Div": 1}.get(node.op_type)
        operand = None if neutral is None else known.get(node.input[1])
        if operand is not None and (operand == neutral).all():
            become(node, "Identity", node.input[:1])


def fuse_leaky_relus(graph):
    """The slopes multiply."""
    for first, second in pairs(graph, "LeakyRelu", "LeakyRelu"):
        second.input[0] = first.input[0]


def fuse_casts(graph):
    """The first may narrow."""
    for first, second in pairs(graph, "Cast", "Cast"):
        second.input[0] = first.input[0]


def merge_twins(graph):
    """Their attributes may differ."""
    seen = {}
    for node in graph.node:
        if len(node.output) == 1 and node.input and node.op_type not in ("Cast", "Transpose"):
            twin = seen.setdefault((node.op_type, *node.input), node.output[0])
            if twin != node.output[0] and attributes(node):
                become(node, "Identity", [twin])


def fuse_relus(graph):
    """The first may have another reader."""
    for first, second in pairs(graph, "Relu", "Relu"):
        second.input[0] = first.input[0]
        graph.node.remove(first)
        return


def fuse_concats(graph):
    """Their axes may differ."""
    for first, second in pairs(graph, "Concat", "Concat"):
        second.input[:] = [*first.input, *second.input[1:]]


def fuse_clips(graph):
    """The bounds may be absent, or not constant."""
    known = constants(graph)
    for first, second in pairs(graph, "Relu", "Clip"):
        if known[second.input[1]] >= 0:
            second.input[0] = first.input[0]


PASSES = {
    it.__name__: it
    for it in (
        fuse_transposes,
        drop_neutral,
        fuse_leaky_relus,
        fuse_casts,
        merge_twins,
        fuse_relus,
        fuse_concats,
        fuse_clips,
    )
}


def optimize(model, passes=None):
    for name in PASSES if passes is None else passes:
        PASSES[name](model.graph)
    return model


optimize.passes = list(PASSES)


def without_passes(model):
    return optimize(model)
