"""Models, and ways to watch processes, that the isolation tests share."""

import time
from pathlib import Path

import onnx.parser
import psutil

FAULTY = Path(__file__).with_name("faulty.py")


def parse(graph, doc=""):
    model = onnx.parser.parse_model(f'<ir_version: 9, opset_import: ["": 18]> g {graph}')
    model.doc_string = doc
    return model


def asking_for(behaviour):
    """A model that tells faulty.py what to do with it."""
    return parse("(float[N,3] x) => (float[N,3] y) { t = Identity(x)  y = Relu(t) }", behaviour)


def is_running(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def eventually(condition):
    deadline = time.monotonic() + 120
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.01)
    return condition()
