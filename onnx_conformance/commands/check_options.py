"""The oracle's options, which `compare` and `optimize` share."""

import argparse
from typing import Any

from onnx_conformance.errors import UsageError


def add_check_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("the check")
    group.add_argument(
        "--input-shape",
        action="append",
        default=[],
        metavar="NAME=1,3,600,400",
        help="run this input at this shape; repeatable",
    )
    group.add_argument(
        "--inputs",
        metavar="PATH",
        help="run on these values: an .npz file, a test_data_set_N folder or a folder of those",
    )
    group.add_argument("--rtol", type=float, help="also allow this relative difference")
    group.add_argument("--atol", type=float, help="also allow this absolute difference")
    group.add_argument(
        "--custom-op-library",
        action="append",
        default=[],
        metavar="FILE",
        help="an onnxruntime custom operator library; repeatable",
    )
    group.add_argument(
        "--strict-initializers",
        action="store_true",
        help="an initializer that is listed as an input must stay an input",
    )
    group.add_argument("--seed", type=int, default=0, help="for the generated inputs (default: 0)")


def check_options(arguments: argparse.Namespace) -> dict[str, Any]:
    """The keywords for `compare`."""
    return {
        "input_shapes": _shapes(arguments.input_shape),
        "inputs": arguments.inputs,
        "rtol": arguments.rtol,
        "atol": arguments.atol,
        "custom_op_libraries": arguments.custom_op_library,
        "strict_initializers": arguments.strict_initializers,
        "seed": arguments.seed,
    }


def _shapes(texts: list[str]) -> dict[str, tuple[int, ...]]:
    shapes: dict[str, tuple[int, ...]] = {}
    for text in texts:
        name, _, listed = text.rpartition("=")  # A name may hold `=` itself.
        sizes = [size.strip() for size in listed.split(",")] if listed else []
        if not name or not all(size.isdecimal() for size in sizes):
            raise UsageError(
                f"--input-shape {text}: expected a name and sizes, as in x=1,3,600,400"
            )
        shape = tuple(map(int, sizes))
        if shapes.setdefault(name, shape) != shape:
            raise UsageError(f"--input-shape gives input {name!r} two shapes")
    return shapes
