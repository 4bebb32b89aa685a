"""Optimizers with faults for the hunt to find."""


def optimize(model):
    for node in model.graph.node:
        if node.op_type == "Relu":
            node.op_type = "Abs"
        if node.op_type == "Transpose":
            raise LookupError(f"no layout for '{node.output[0]}'")
    return model


def optimize_shapes(model):
    for node in model.graph.node:
        if node.op_type == "Flatten":
            node.op_type = "Identity"
            del node.attribute[:]
    return model
