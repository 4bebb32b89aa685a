"""An optimizer that misbehaves as each model's doc string says, unless FIXED is set."""

import faulthandler
import os
import random
import sys
import tempfile
import time
from pathlib import Path

import onnx


def optimize(model):
    if model.doc_string and "FIXED" not in os.environ:
        return globals()[model.doc_string](model)
    return model


def raises(model):
    raise ValueError(f"{object()} in {tempfile.mkdtemp()}/a.onnx,\npid {os.getpid()}")


def wraps_its_error(model):
    try:
        return {}["perm"]
    except KeyError as error:
        raise RuntimeError("a pass failed") from error


def exits(model):
    sys.exit(0)


def vanishes(model):
    os._exit(0)


def segfaults(model):
    faulthandler._read_null()


def hangs(model):
    time.sleep(600)


def floods(model):
    os.write(1, b"\xff" * 5_000_000)
    print("x" * 5_000_000, file=sys.stderr)
    return model


def returns_none(model):
    return None


def returns_pair(model):
    return model, True


def gambles(model):
    model.doc_string = f"{random.random()} {hash('text')} {Path.cwd()}"
    os.chdir("/")
    return model


def fails_when_run(model):
    model.graph.initializer.append(onnx.helper.make_tensor("rows", 7, [2], [-1, 3]))
    model.graph.initializer.append(onnx.helper.make_tensor("odd", 7, [2], [-1, 1009]))
    model.graph.node[0].CopyFrom(onnx.helper.make_node("Reshape", ["x", "odd"], ["u"]))
    model.graph.node.insert(1, onnx.helper.make_node("Reshape", ["u", "rows"], ["t"]))
    return model


def pins(model):
    model.graph.input[0].type.tensor_type.shape.dim[0].dim_value = 2
    return model


def miscalculates(model):
    model.graph.node[-1].op_type = "Neg"
    return model
