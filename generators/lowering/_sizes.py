"""Most lowerings write sizes into the model, so they have to know them."""

from dataclasses import replace

from onnx_conformance.cases import Case


def needing_known_sizes(*cases: Case) -> list[Case]:
    """Cases whose expectations lapse once every dimension is a symbol."""
    return [replace(case, lapses_in=["symbolic_dimensions"]) for case in cases]
