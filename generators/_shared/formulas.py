"""A pattern of several nodes, written once, of which each case changes a step or a constant."""

import re
from typing import Any

from onnx_conformance.cases import ModelSource, model


class Formula:
    """Each keyword defines a tensor: text is the node that computes it, the rest are constants.

    Three are settings: `inputs`, `outputs` and `opset`. What no output needs is left out.
    """

    def __init__(self, **definitions: Any) -> None:
        self._definitions = {"outputs": "y"} | definitions

    def but(self, **changes: Any) -> "Formula":
        return Formula(**self._definitions | changes)

    def __call__(self, **changes: Any) -> ModelSource:
        left = self._definitions | changes
        inputs, outputs = left.pop("inputs"), left.pop("outputs")
        keywords = {"opset": left.pop("opset")} if "opset" in left else {}
        for name in _names(inputs):
            left.pop(name, None)
        nodes = []

        def define(name: str) -> None:
            definition = left.pop(name, None)
            if isinstance(definition, str):
                for operand in _names(definition[definition.rindex("(") :]):
                    define(operand)
                nodes.append(f"{name} = {definition}")
            elif definition is not None:
                keywords[name] = definition

        for name in _names(outputs):
            define(name)
        body = "  ".join(nodes)
        read = [it for it in inputs.split(", ") if _names(it)[0] in _names(body)]
        return model(f"({', '.join(read)}) => ({outputs}) {{ {body} }}", **keywords)


def _names(text: str) -> list[str]:
    return re.findall(r"\w+", re.sub(r"\w+\[.*?\]", "", text))
