"""An optimizer with one fault: it forgets every alpha, unless FIXED is set."""

import os


def run(model):
    for node in model.graph.node:
        for attribute in node.attribute:
            if attribute.name == "alpha" and "FIXED" not in os.environ:
                attribute.f = 1.0
    return model
