"""python -m benchmarks.performance [NAME ...] prints the table in docs/performance.md."""

import argparse
import sys

from benchmarks.performance import comparing, gate, hunting, memory, optimizing, suite

BENCHMARKS = {
    "compare": comparing.ratios,
    "family": suite.one_family,
    "gate": gate.ratios,
    "cases": suite.ten_times_the_cases,
    "cores": suite.two_cores,
    "workers": hunting.two_workers,
    "models": optimizing.real_models,
    "scaling": optimizing.scaling,
    "memory": memory.ratios,
    "hunt": hunting.memory,
}


def main() -> int:
    parser = argparse.ArgumentParser(description="Measure speed and memory on an idle machine.")
    parser.add_argument("names", nargs="*", help=f"of {', '.join(BENCHMARKS)}; all by default")
    names = parser.parse_args().names or list(BENCHMARKS)
    if unknown := set(names) - set(BENCHMARKS):
        parser.error(f"no such benchmark: {', '.join(unknown)}")
    print("| work | measured | ratio | target |\n|---|---|---|---|")
    all_hold = True
    for name in names:
        for ratio in BENCHMARKS[name]():
            print(ratio, flush=True)
            all_hold &= ratio.holds
    return 0 if all_hold else 1


if __name__ == "__main__":
    sys.exit(main())
