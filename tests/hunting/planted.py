"""Optimizers with faults for the hunt to find."""

from onnx_conformance import Unsupported


def optimize(model):
    for node in model.graph.node:
        if node.op_type == "Add":
            node.op_type = "Sub"
        if node.op_type == "Transpose":
            raise LookupError(f"no layout for '{node.output[0]}'")
    return model


def declines(model):
    raise Unsupported("not today")
