"""The pins are held to their modules by what they compute: the graph varies with onnxscript."""

import numpy as np
import onnxruntime
import pytest

from onnx_conformance.cases.catalogue import cases_of
from onnx_conformance.cases.traits import traits_of

CASES = cases_of("exports")


@pytest.mark.parametrize("case", CASES, ids=lambda it: it.name)
def test_a_pin_computes_what_its_module_does_at_other_sizes(case):
    torch = pytest.importorskip("torch")
    from onnx_conformance.generators.seeds.exports.modules import EXPORTS

    assert sorted(EXPORTS) == [it.name for it in CASES]
    module, options = EXPORTS[case.name].module(), onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(case.model().SerializeToString(), options)
    for first_size in (1, 6):
        inputs = module.example(first_size)
        with torch.no_grad():
            expected = module(**inputs)
        found = session.run(None, {name: it.numpy() for name, it in inputs.items()})
        for theirs, ours in zip(expected, found, strict=True):
            np.testing.assert_allclose(ours, theirs.numpy(), rtol=1e-3, atol=1e-4)


def test_a_pin_keeps_what_the_exporter_declares():
    assert len(CASES) >= 10
    for model in (it.model() for it in CASES):
        assert "dynamic_shapes" in traits_of(model)
        assert len(model.graph.value_info) > len(model.graph.node) / 2
        assert all(node.name for node in model.graph.node)
