"""Models, and ways to watch processes, that the isolation tests share."""

import subprocess
import time
from pathlib import Path

import onnx.parser

FAULTY = Path(__file__).with_name("faulty.py")


def parse(graph, doc=""):
    model = onnx.parser.parse_model(f'<ir_version: 9, opset_import: ["": 18]> g {graph}')
    model.doc_string = doc
    return model


def asking_for(behaviour):
    """A model that tells faulty.py what to do with it."""
    return parse("(float[N,3] x) => (float[N,3] y) { t = Identity(x)  y = Relu(t) }", behaviour)


def is_running(pid):
    listing = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True)
    return listing.stdout.strip()[:1] not in ("", "Z")


def eventually(condition):
    deadline = time.monotonic() + 30
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.01)
    return condition()
