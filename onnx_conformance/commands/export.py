"""`onnx-conformance export`: every case as a file, for tools that are not in Python."""

import argparse
from pathlib import Path

from onnx_conformance import registry
from onnx_conformance.cases.catalogue import all_cases_of, seed_families
from onnx_conformance.files import save_model


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR", help="gets DIR/<transform>/<case>.onnx")


def run(arguments: argparse.Namespace) -> int:
    test_cases = registry.test_cases_module()
    for name in test_cases.NUMBERED:
        save_model(test_cases.load(name), arguments.folder / "test_cases" / f"{name}.onnx")
    count = len(test_cases.NUMBERED)
    for transform in (*registry.transform_names(), *seed_families()):
        for case in all_cases_of(transform):
            save_model(case.model(), arguments.folder / transform / f"{case.name}.onnx")
            count += 1
    print(f"wrote {count} models to {arguments.folder}")
    return 0
