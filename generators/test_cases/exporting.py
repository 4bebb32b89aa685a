"""From a torch module to a ModelProto."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch
from onnx import GraphProto, ModelProto, load_model_from_string, numpy_helper

from .module import Module

OPSET = 11


def export_module(module: Module, dynamic_axes: dict[int, str]) -> ModelProto:
    file = io.BytesIO()
    with warnings.catch_warnings(), _one_thread():
        # The tracing exporter is deprecated, but it is the one that writes opset 11.
        warnings.simplefilter("ignore")
        torch.onnx.export(
            module.eval(),
            (torch.zeros(module.input_shape()),),
            file,  # type: ignore[arg-type]
            dynamo=False,
            opset_version=OPSET,
            keep_initializers_as_inputs=module.weights_are_inputs,
            input_names=["input"],
            dynamic_axes={"input": dynamic_axes},
        )
    model = load_model_from_string(file.getvalue())
    _note_seeds(model.graph, module)
    return model


@contextmanager
def _one_thread() -> Iterator[None]:
    """torch's waiting threads spin, on cores that xdist's other workers need."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


def _note_seeds(graph: GraphProto, module: Module) -> None:
    """With its draw in its doc string, a big weight is pinned as a seed and a shape."""
    for weight in graph.initializer:
        values = numpy_helper.to_array(weight)
        for seeded, drawn in module.make.draws:
            if np.array_equal(drawn, values):
                weight.doc_string = str(seeded)
