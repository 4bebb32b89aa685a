"""Exports the torch modules anew, and pins them: `python -m scripts.seeds.exports [NAME...]`."""

import re
import sys

from onnx import GraphProto, NodeProto

from generators.seeds.exports import PINS
from generators.seeds.exports.modules import EXPORTS
from onnx_conformance.files import write_atomically
from onnx_conformance.files.golden_text.printer import Printer, identifier


class PinPrinter(Printer):
    """Keeps value_info and the nodes' names, which a golden drops and optimizers depend on."""

    def graph(self, graph: GraphProto) -> str:
        declared = "".join(f"  {self.value(it)},\n" for it in graph.value_info)
        return re.sub(r"(?<=^\) <\n)", declared, super().graph(graph), count=1, flags=re.MULTILINE)

    def node(self, node: NodeProto) -> str:
        return f"[{identifier(node.name)}] {super().node(node)}"


def main(names: list[str]) -> None:
    for name in names or EXPORTS:
        text = PinPrinter(limit=sys.maxsize).model(EXPORTS[name].model())
        write_atomically(PINS / f"{name}.onnxtxt", text.encode())


if __name__ == "__main__":
    main(sys.argv[1:])
