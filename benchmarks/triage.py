"""How short and how true the list of findings is, on the default suite's cases.

A known optimizer is held against the model-labelled causes in benchmarks/causes/. `planted` is
the open half of benchmarks/planted as one optimizer, in which each pass is one cause.
"""

import argparse
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import chain
from time import perf_counter

from onnx import ModelProto

from benchmarks.planted import passes_of
from benchmarks.standing.causes import every_label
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
from onnx_conformance.triage import Triage

_PLANTED = {it.name: it for it in passes_of("open_half")}
Labels = Mapping[tuple[str, str], set[str]]


class Planted:
    def __init__(self, lists_passes: bool) -> None:
        self.passes = list(_PLANTED) if lists_passes else []

    def __call__(self, model: ModelProto, passes: Sequence[str] | None = None) -> ModelProto:
        for name in _PLANTED if passes is None else passes:
            model = _PLANTED[name].faulty(model)
        return model


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--optimizer", default="onnxslim", help="a known one, planted or planted-without-passes")
    add("--faulty-in", metavar="RESULTS", help="only the cases faulty there")
    add("--every", type=int, default=1, metavar="N", help="only each Nth case, and the labelled")
    add("--results", metavar="FILE", help="keep the faulty rows")
    arguments = parser.parse_args()

    spec, cases = arguments.optimizer, list(_cases(arguments.faulty_in))
    if is_planted := spec.startswith("planted"):
        labels = _planted_labels(cases)
        cases = [it for it in cases if (it[0], it[1].name) in labels]
    else:
        labels = _model_labels(spec)
    rows, optimizing, triaging = [], 0.0, 0.0
    with open_optimizer(Planted(spec == "planted") if is_planted else spec) as optimizer:
        triage = Triage()
        for number, (transform, case) in enumerate(cases):
            if number % arguments.every and (is_planted or (transform, case.name) not in labels):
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
    print(*_scores(labels, rows), sep="\n")
    print(f"triage and reproducers / the optimizer: {triaging:.0f} / {optimizing:.0f} s")


def _cases(faulty_in: str | None) -> Iterator[tuple[str, Case]]:
    wanted = faulty_in and {it.key for it in read_results(faulty_in).results if it.is_fault}
    for name in (*registry.transform_names(), *seed_families()):
        for case in chain(all_cases_of(name), () if name in seed_families() else Pins(name)):
            if not wanted or (name, case.name) in wanted:
                yield name, case


def _model_labels(spec: str) -> Labels:
    labels = defaultdict(set)
    for label in every_label():
        if label.optimizer == spec:
            labels[label.transform, label.case].add(label.cause)
    return labels


def _planted_labels(cases: Iterable[tuple[str, Case]]) -> Labels:
    """The cases on which just one pass does other than its sound twin."""
    labels = {}
    for transform, case in cases:
        model = case.model()
        with suppress(Exception):  # A pass that raises leaves the case without a label.
            names = {name for name, it in _PLANTED.items() if it.faulty(model) != it.sound(model)}
            if len(names) == 1:
                labels[transform, case.name] = names
    return labels


def _scores(labels: Labels, rows: Sequence[Result]) -> Iterator[str]:
    findings = findings_of(rows)
    held = {
        it.cause: {name for row in it.rows for name in labels.get(row.key, ())} for it in findings
    }
    causes = len(set().union(*held.values()))
    yield f"{len(rows)} faulty cases, {len(findings)} findings, {causes} labelled causes"
    yield f"{len(findings) / max(causes, 1):.2f} findings for a labelled cause"
    merged = {cause: names for cause, names in held.items() if len(names) > 1}
    yield f"{len(merged)} findings hold more than one"
    for cause, names in merged.items():
        yield f"merged in `{cause}`: {'; '.join(sorted(names))}"


if __name__ == "__main__":
    main()
