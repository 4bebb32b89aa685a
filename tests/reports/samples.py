"""Reports made as a user makes them: through results files and the command."""

from dataclasses import replace

from onnx_conformance.cli import main
from onnx_conformance.results import Result, diagram_of, write_results
from tests.gate.samples import GEMM_FAULT, model

MARKUP = (
    '</script></pre></svg>"><img src=x onerror="document.title=1"> \\| `a` [b](c) *d* @e'
    "\n\n# f\x00\u202e\udcff"
)

LAYERS = [
    {"tensor": f"t{at}", "operators": ["Conv"], "excess_db": level, "snr_db": 30.0}
    | {"weight_steps": None, "wrong": level > 10}
    for at, level in enumerate([0.5, -200.0, 27.0, 9.0])
]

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
    texts += ["minimal", "became", "output"]
    fault = replace(GEMM_FAULT, **dict.fromkeys(texts, MARKUP), after=diagram_of(named))
    fault = replace(fault, layers=[LAYERS[0] | {"tensor": MARKUP, "operators": [MARKUP]}])
    return [(MARKUP, MARKUP, [fault, Result(MARKUP, f"{MARKUP}2", "undecided", "missed")])]


def many_faults(cases, causes):
    """The first cause has wrong values, and the others crash."""
    return [
        replace(
            GEMM_FAULT,
            transform=f"t{n % 7}",
            case=f"c{n}",
            verdict="crash" if n % causes else "values",
            cause=f"cause {n % causes}",
            guilty_pass=f"pass{n % causes}",
            minimal="(float x) => (float y) {\n  y = Neg(x)\n}" if n < causes else None,
            became="(float x) => (float y) {\n  y = Abs(x)\n}" if n < causes else None,
            output="Traceback\n" + "  a frame\n" * 60 + "KeyError: 'pads'" if n % causes else None,
            reproducer=f"faults/c{n}",
        )
        for n in range(cases)
    ]


def report(folder, name, runs, **extras):
    paths = [str(folder / f"run{number}.json") for number in range(len(runs))]
    for path, run in zip(paths, runs, strict=True):
        write_results(path, *run, **extras)
    assert main(["report", *paths, "-o", str(folder / name)]) == 0
    return (folder / name).read_text(encoding="utf-8")
