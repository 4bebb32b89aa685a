"""How short and how true the list of findings is, on the default suite's cases.

It is held against the model-labelled causes in benchmarks/causes/.
"""

import argparse
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain
from time import perf_counter

from benchmarks.standing.causes import read_labels
from onnx_conformance import registry
from onnx_conformance.cases import Case
from onnx_conformance.cases.catalogue import all_cases_of
from onnx_conformance.cases.pins import Pins
from onnx_conformance.optimizers import open_optimizer
from onnx_conformance.registry.seeds import seed_families
from onnx_conformance.reproducer import reproducer_files
from onnx_conformance.results import Result, read_results, write_results
from onnx_conformance.results.findings import findings_of
from onnx_conformance.results.judgement import attempt
from onnx_conformance.results.wording import ALWAYS_ON
from onnx_conformance.triage import Triage


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--optimizer", default="onnxslim")
    parser.add_argument("--faulty-in", metavar="RESULTS", help="only the cases faulty there")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="only each Nth case")
    parser.add_argument("--results", metavar="FILE", help="keep the faulty rows")
    arguments = parser.parse_args()

    rows, optimizing, triaging = [], 0.0, 0.0
    with open_optimizer(arguments.optimizer) as optimizer:
        triage = Triage()
        for number, (transform, case) in enumerate(_cases(arguments.faulty_in)):
            if number % arguments.every:
                continue
            started = perf_counter()
            tried = attempt(optimizer, transform, case)
            optimizing += perf_counter() - started
            if (judgement := tried.judged()).verdict.is_fault:
                started = perf_counter()
                diagnosis = triage.diagnose(judgement)
                reproducer_files(diagnosis.shown)
                rows.append(diagnosis.result())
                triaging += perf_counter() - started
    if arguments.results:
        write_results(arguments.results, optimizer.spec, optimizer.version, rows)
    print(*_scores(arguments.optimizer, rows), sep="\n")
    print(f"triage and reproducers / the optimizer: {triaging:.0f} / {optimizing:.0f} s")


def _cases(faulty_in: str | None) -> Iterator[tuple[str, Case]]:
    wanted = faulty_in and {it.key for it in read_results(faulty_in).results if it.is_fault}
    for name in (*registry.transform_names(), *seed_families()):
        for case in chain(all_cases_of(name), () if name in seed_families() else Pins(name)):
            if not wanted or (name, case.name) in wanted:
                yield name, case


def _scores(optimizer: str, rows: Sequence[Result]) -> Iterator[str]:
    findings = findings_of(rows)
    yield f"{len(rows)} faulty cases, {len(findings)} findings"
    listed = sum(row.guilty_pass not in (None, ALWAYS_ON) for row in rows)
    always_on = sum(row.guilty_pass == ALWAYS_ON for row in rows)
    yield f"{listed} lie in listed passes, and {always_on} show with all of those off"

    causes = {row.key: row.cause for row in rows}
    labels = defaultdict(set)
    for label in read_labels():
        if label.optimizer == optimizer and (cause := causes.get((label.transform, label.case))):
            labels[cause].add(label.cause)
    merged = {cause: names for cause, names in labels.items() if len(names) > 1}
    yield f"{sum(map(len, labels.values()))} labelled causes lie in {len(labels)} findings"
    for cause, names in merged.items():
        yield f"merged in `{cause}`: {'; '.join(sorted(names))}"


if __name__ == "__main__":
    main()
