"""Reports made as a user makes them: through results files and the command."""

from dataclasses import replace

from onnx_conformance.cli import main
from onnx_conformance.results import Result, diagram_of, write_results
from tests.gate.samples import GEMM_FAULT, model

MARKUP = (
    '</script></pre></svg>"><img src=x onerror="document.title=1"> \\| `a` [b](c) *d* @e'
    "\n\n# f\x00\u202e\udcff"
)

TWO_VERSIONS = [
    (
        "slim",
        "1.0",
        [
            Result(*GEMM_FAULT.key, "equal", "missed"),
            Result("fuse_pad", "reflect", "crash", detail="KeyError: 'pads'"),
            Result("remove_identity", "plain", "equal", "applied"),
        ],
    ),
    (
        "slim",
        "2.0",
        [
            GEMM_FAULT,
            Result("fuse_pad", "reflect", "undecided", detail="no input runs"),
            Result("remove_identity", "plain", "equal", "applied"),
            Result("split_conv", "plain", "equal", "applied"),
        ],
    ),
]


def markup_everywhere():
    named = model("(float x) => (float y) { y = Neg(x) }")
    named.graph.node[0].op_type = named.graph.input[0].name = MARKUP[:-1]
    texts = ["transform", "case", "reproducer", "detail", "command", "cause", "guilty_pass"]
    fault = replace(GEMM_FAULT, **dict.fromkeys(texts, MARKUP), after=diagram_of(named))
    return [(MARKUP, MARKUP, [fault, Result(MARKUP, f"{MARKUP}2", "undecided", "missed")])]


def report(folder, name, runs):
    paths = [str(folder / f"run{number}.json") for number in range(len(runs))]
    for path, run in zip(paths, runs, strict=True):
        write_results(path, *run)
    assert main(["report", *paths, "-o", str(folder / name)]) == 0
    return (folder / name).read_text(encoding="utf-8")
