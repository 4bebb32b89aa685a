"""Small models and results that the tests of the gate and of the reports share."""

from pathlib import Path

import onnx.parser

from onnx_conformance.results import Result, diagram_of

FORMAT_1 = Path(__file__).with_name("format_1")
"""Files as the first release wrote them. Every later release must read them: never rewrite them."""


def model(graph):
    return onnx.parser.parse_model(f'<ir_version: 9, opset_import: ["": 17, "local": 1]> g {graph}')


def sketch(graph):
    return {key: it for key, it in diagram_of(model(graph)).items() if key != "opset"}


GEMM_FAULT = Result(
    "fuse_gemm_gemm",
    "second_has_alpha",
    "values",
    "applied",
    reproducer="artifacts/fuse_gemm_gemm/second_has_alpha",
    detail="output y[0, 3]: expected 4.1702, got 8.3404; 10 of 10 elements are past the"
    " tolerance 2.1e-05",
    command="pytest -k 'fuse_gemm_gemm and second_has_alpha' --optimizer=my_optimizer:run",
    before=sketch(
        "(float[2,1] x) => (float[2,5] y) <float[1,1] a = {2}, float[1,5] b = {1,2,3,4,5}>"
        "{ t = Gemm(x, a)  y = Gemm<alpha=0.5>(t, b) }"
    ),
    after=sketch(
        "(float[2,1] x) => (float[2,5] y) <float[1,5] w = {2,4,6,8,10}> { y = Gemm(x, w) }"
    ),
)
