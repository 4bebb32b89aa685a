"""python -m benchmarks.standing PAGE [--runs DIR]"""

import argparse
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from os import cpu_count
from pathlib import Path

from benchmarks.standing.causes import Label, read_labels
from benchmarks.standing.confirming import script_shows_it, second_runtime_sees_it
from benchmarks.standing.page import Finding, render
from onnx_conformance.files import write_atomically
from onnx_conformance.gate import Run, read_results
from onnx_conformance.optimizers import KNOWN_OPTIMIZERS

_SECONDS_FOR_A_CASE = 20


def main() -> int:
    parser = argparse.ArgumentParser(description="Run the known optimizers, and write their page.")
    parser.add_argument("page", type=Path)
    parser.add_argument(
        "--runs",
        type=Path,
        default=Path("build/standing"),
        help="where results, baselines and reproducers go; a run that is there is not repeated",
    )
    arguments = parser.parse_args()
    folder = arguments.runs.resolve()
    runs = {name: _run(name, folder) for name in KNOWN_OPTIMIZERS}

    labels = read_labels()
    with ThreadPoolExecutor(cpu_count()) as pool:
        findings = list(pool.map(lambda it: _confirmed(it, runs[it.optimizer]), labels))
    opinions = []
    for run in runs.values():
        for result in run.results:
            if result.verdict in ("values", "shape") and result.reproducer:
                opinions.append(second_runtime_sees_it(Path(result.reproducer)))
                if not opinions[-1]:
                    print(f"onnx.reference says {opinions[-1]}: {result.reproducer}")
    page = render(runs, [it for it in findings if it], opinions)
    write_atomically(arguments.page, page.encode())
    return 0 if all(findings) else 1


def _run(optimizer: str, folder: Path) -> Run:
    results = folder / f"{optimizer}.json"
    if not results.exists():
        command = [sys.executable, "-m", "onnx_conformance", "test", "-q", "-n", "auto"]
        command += [f"--optimizer={optimizer}", f"--results={results}"]
        command += [f"--artifacts={folder / optimizer}", "--update-baseline"]
        command += [f"--optimizer-timeout={_SECONDS_FOR_A_CASE}"]
        subprocess.run([*command, f"--baseline={folder / optimizer}.baseline.json"], check=True)
    return read_results(results)


def _confirmed(label: Label, run: Run) -> Finding | None:
    result = next((it for it in run.results if it.key == (label.transform, label.case)), None)
    if result is None or result.reproducer is None:
        print(f"no fault in this run: {label}")
    elif not script_shows_it(Path(result.reproducer)):
        print(f"its reproducer passes: {label}")
    else:
        return Finding(label, result, Path(result.reproducer))
    return None


if __name__ == "__main__":
    sys.exit(main())
