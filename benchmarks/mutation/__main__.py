"""python -m benchmarks.mutation [TRANSFORM or FAMILY ...]"""

import argparse
import sys
from collections import Counter

from benchmarks.mutation.scoring import mutants_for, score
from onnx_conformance import registry


def main() -> int:
    parser = argparse.ArgumentParser(description="Run the suite against broken transforms.")
    parser.add_argument("names", nargs="*", help="transforms or families; all by default")
    parser.add_argument("--verbose", action="store_true", help="print every mutant")
    arguments = parser.parse_args()
    transforms = [it for name in arguments.names for it in registry.transform_names(name) or [name]]

    counts: Counter[str] = Counter()
    for result in score(mutants_for(transforms or registry.transform_names())):
        if result.verdict is not None:
            state, why = f"caught as {result.verdict}", result.case
        elif result.excuse is not None:
            state, why = "cannot change a result", result.excuse
        else:
            state, why = "MISSED", ""
        counts[state] += 1
        if arguments.verbose or state == "MISSED":
            print(f"{state}\t{result.mutant.name}\t{why}".rstrip(), flush=True)
    print(f"{counts.total()} mutants:", ", ".join(f"{n} {it}" for it, n in sorted(counts.items())))
    return 1 if counts["MISSED"] else 0


if __name__ == "__main__":
    sys.exit(main())
