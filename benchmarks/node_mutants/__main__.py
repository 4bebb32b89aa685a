"""python -m benchmarks.node_mutants [--held-out] [--per-test N] [--match TEXT] [--verbose]

A mutant counts where it is valid, and the node test's own input shows that it differs. The
operators are split in two by a hash of their names: do not read what the held-out half misses.
"""

import argparse
import sys
from collections import Counter
from zlib import crc32

import onnx

from benchmarks.node_mutants.mutants import inside_a_large_model
from benchmarks.node_mutants.store import stored_mutants
from onnx_conformance import compare

_MOST_UNDECIDED = 0.03


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--held-out", action="store_true", help="run the other half")
    parser.add_argument("--per-test", type=int, default=3, help="the most mutants of one test")
    parser.add_argument("--match", default="", help="only the tests with this in their names")
    parser.add_argument("--verbose", action="store_true", help="name each that is not a fault")
    arguments = parser.parse_args()
    counts: dict[str, Counter[str]] = {"alone": Counter(), "in a large model": Counter()}
    for folder in sorted(
        it for it in stored_mutants(arguments.per_test).glob("test*") if arguments.match in it.name
    ):
        original = onnx.load(folder / "original.onnx")
        for mutant in map(onnx.load, sorted(folder.glob("mutant*.onnx"))):
            operator = mutant.doc_string.partition(" ")[0]
            if crc32(operator.encode()) % 2 != arguments.held_out:
                continue
            pairs = (original, mutant), tuple(map(inside_a_large_model, (original, mutant)))
            for place, pair in zip(counts, pairs, strict=True):
                verdict = compare(*pair)
                counts[place]["fault" if verdict.is_fault else str(verdict)] += 1
                if arguments.verbose and not verdict.is_fault:
                    print(
                        f"{folder.name}, {mutant.doc_string}, {place}: {verdict.message}",
                        flush=True,
                    )
    print("| | mutants | faults | `undecided` | `equal` |\n|---|---|---|---|---|")
    for place, it in counts.items():
        print(f"| {place} | {it.total()} | {it['fault']} | {it['undecided']} | {it['equal']} |")
    missed = (
        it["equal"] or it["undecided"] > _MOST_UNDECIDED * it.total() for it in counts.values()
    )
    return int(any(missed))


if __name__ == "__main__":
    sys.exit(main())
