"""`compare` with no flags on published models. `benchmarks/real_compare.py` covers all six."""

import pytest

from benchmarks.real_compare import damaged, optimized
from benchmarks.real_models import fetch
from onnx_conformance import compare, files

pytestmark = pytest.mark.real_models


@pytest.mark.parametrize(
    "name", ["ppocr_classifier", "ppocr_detector", "silero_vad", "minilm_quantized"]
)
def test_an_optimized_copy_is_equal(name):
    pytest.importorskip("onnxslim")
    verdict = compare(fetch(name), optimized(name, "onnxslim"))
    assert verdict == "equal", verdict.message


@pytest.mark.parametrize(
    ("name", "depth", "tensor"),
    [
        ("ppocr_classifier", 0.5, "conv2d_74.tmp_0"),
        ("ppocr_detector", 0.5, "conv2d_468.tmp_0"),
        ("silero_vad", 0.25, "8k/"),
        ("silero_vad", 0.75, "16k/"),
        ("minilm_quantized", 0.5, "/encoder/layer.2/intermediate/dense/"),
        ("piper", 0.5, "/dp/flows.3/convs/convs_sep.2/Conv_output_0"),
    ],
)
def test_one_scaled_weight_is_found(name, depth, tensor):
    original = files.load_model(fetch(name))
    verdict = compare(original, damaged(original, depth))
    assert verdict in ("values", "undecided")
    assert verdict.first_difference.startswith(tensor), verdict.message
