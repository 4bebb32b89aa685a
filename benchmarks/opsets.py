"""python -m benchmarks.opsets [--every N]: the share of the fixed cases that each opset can have.

A case counts where the oracle finds its conversion equal to it.
"""

import argparse

from onnx_conformance import compare, registry
from onnx_conformance.cases import Case
from onnx_conformance.cases.catalogue import cases_of, seed_families
from onnx_conformance.cases.opsets import at_opset

_OPSETS = (17, 13)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--every", type=int, default=1, help="try only each n-th case")
    every = parser.parse_args().every
    groups = {"transforms": registry.transform_names()} | {it: [it] for it in seed_families()}
    print("cases", "tried", *(f"opset {it}" for it in _OPSETS), sep="\t")
    for label, names in groups.items():
        cases = [case for name in names for case in cases_of(name)][::every]
        counts = (sum(_is_available(case, opset) for case in cases) for opset in _OPSETS)
        print(label, len(cases), *(f"{it / len(cases):.0%}" for it in counts), sep="\t", flush=True)


def _is_available(case: Case, opset: int) -> bool:
    converted = at_opset(case, opset)
    if converted is None or converted is case:
        return converted is case
    return bool(compare(case.model(), converted.model(), locate=False))


if __name__ == "__main__":
    main()
