"""Pins new default draws for transforms: `python -m scripts.redraw_pins TRANSFORM...`."""

import argparse

from onnx_conformance import registry
from onnx_conformance.cases.catalogue import torch_modules_of
from onnx_conformance.cases.pins import Pins


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "transforms", nargs="+", metavar="TRANSFORM", choices=registry.transform_names()
    )
    parser.add_argument("--seed", help="as --hypothesis-seed")
    parser.add_argument("--torch", action="store_true", help="redraw its torch modules instead")
    arguments = parser.parse_args()
    for transform in arguments.transforms:
        for case in torch_modules_of(transform) if arguments.torch else [None]:
            pins = Pins(transform, case)
            lines = pins.redraw(arguments.seed)
            pins.path.write_text("\n".join([*lines, ""]), "ascii")
            print(f"pinned {len(lines)} draws in {pins.path}")


if __name__ == "__main__":
    main()
