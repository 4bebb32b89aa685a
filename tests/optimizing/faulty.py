"""Transforms and optimizers that go wrong in known ways."""

import faulthandler
import os
import signal
import tempfile
import time

import onnx

from onnx_conformance.rewrite import ANY, NO_MATCH, transform


@transform(root="Relu", presets=["simplify"])
def wrong_relu(graph, node):
    return graph.replace(node, "Abs", node.inputs)


@transform(root="Softsign", presets=["simplify"])
def wrong_softsign(graph, node):
    return graph.replace(node, "Sigmoid", node.inputs)


@transform(root="Max", presets=["simplify"])
def wrong_max(graph, node):
    return graph.replace(node, "Min", node.inputs)


@transform(root="Relu", presets=["simplify"])
def relu_as_max(graph, node):
    """Sound, but it makes the node that `wrong_max` breaks."""
    return graph.replace(node, "Max", [node.inputs[0], graph.emit("Sub", [node.inputs[0]] * 2)])


@transform(root="Relu", presets=["simplify"])
def raising(graph, node):
    raise KeyError("perm")


@transform(root="Relu", presets=["simplify"])
def hanging(graph, node):
    while True:
        time.sleep(0.01)


@transform(root="Relu", presets=["simplify"])
def endless(graph, node):
    return graph.replace(node, "Relu", node.inputs)


@transform(root=ANY, presets=["simplify"])
def idle(graph, node):
    return NO_MATCH


def drop_identity(model):
    *_, before, last = model.graph.node
    assert last.op_type == "Identity"
    before.output[0] = last.output[0]
    del model.graph.node[-1]
    return model


def drop_relu(model):
    for node in model.graph.node:
        if node.op_type == "Relu":
            node.op_type = "Identity"
    return drop_identity(model)


def drop_metadata(model):
    for proto in (model, model.graph, *model.graph.node, *model.graph.input, *model.functions):
        proto.ClearField("doc_string")
        proto.ClearField("metadata_props")
    for field in ("domain", "model_version", "producer_name", "producer_version"):
        model.ClearField(field)
    model.graph.ClearField("quantization_annotation")
    kind = model.graph.input[0].type
    kind.denotation = kind.tensor_type.shape.dim[0].denotation = ""
    model.ClearField("training_info")
    return drop_identity(model)


def segfault(model):
    faulthandler._read_null()


def hang(model):
    time.sleep(600)


def insist_on_small(model):
    onnx.checker.check_model(model)
    assert model.ByteSize() < 20_000
    return model


def fold_tile(model):
    row, repeats = map(onnx.numpy_helper.to_array, model.graph.initializer)
    del model.graph.initializer[:], model.graph.node[0]
    model.graph.initializer.append(onnx.numpy_helper.from_array(row.repeat(repeats[0]), "t"))
    return model


def terminate_the_caller(model):
    """With a file of its own in the temporary folder."""
    with tempfile.NamedTemporaryFile():
        os.kill(os.getppid(), signal.SIGTERM)
        time.sleep(600)
