"""The families reach the passes that they were written for."""

import pytest

from onnx_conformance.cases.catalogue import cases_of
from onnx_conformance.optimizers import open_optimizer

FUSED_BY = {
    "activations/erf_gelu_with_bias": "BiasGeluFusion",
    "activations/tanh_gelu_gpt2": "FastGeluFusion",
    "attention/encoder_bert": "AttentionFusion",
    "convolutions/activated": "ConvActivationFusion",
    "embeddings/bert": "EmbedLayerNormFusion",
    "integer_kernels/matmul_integer": "DynamicQuantizeMatMulFusion",
    "layouts/ranged": "GatherToSliceFusion",
    "norms/rms_norm": "SimplifiedLayerNormFusion",
    "products/matmul_scaled": "MatMulScaleFusion",
    "quantized_layers/pairs": "DoubleQDQPairsRemover",
    "quantized_weights/conv": "QDQSelectorActionTransformer",
}


@pytest.fixture(scope="module")
def onnxruntime():
    with open_optimizer("onnxruntime-extended") as optimizer:
        yield optimizer


@pytest.mark.parametrize(("name", "fusion"), FUSED_BY.items())
def test_plain_form_is_fused(onnxruntime, name, fusion):
    family, _, case = name.partition("/")
    model = next(it for it in cases_of(family) if it.name == case).model()
    assert fusion in onnxruntime.fired(model)
