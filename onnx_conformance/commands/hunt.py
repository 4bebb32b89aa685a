"""`onnx-conformance hunt`: generated graphs, and one minimal reproducer for each cause."""

import argparse
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from onnx_conformance.errors import INTERRUPTED_EXIT, UsageError
from onnx_conformance.files.termination import interrupting_on_termination
from onnx_conformance.gate import Baseline, Header, locked, unchecked
from onnx_conformance.hunting.collector import Collector
from onnx_conformance.hunting.plan import Hunt, Message, NewFinding, OptimizerFacts, TaskReport
from onnx_conformance.hunting.recipes import check_recipe
from onnx_conformance.hunting.workers import hunt
from onnx_conformance.optimizers import REFERENCE
from onnx_conformance.options.flags import add_options
from onnx_conformance.options.project import with_settings
from onnx_conformance.oracle.rules import Rules
from onnx_conformance.reproducer import check_outputs
from onnx_conformance.results import Result, read_results
from onnx_conformance.results.findings import counted
from onnx_conformance.results.stored import kind_of
from onnx_conformance.results.target import Target
from onnx_conformance.results.terminal import progress_line
from onnx_conformance.runtimes.spec import chosen_runtime

_DEFAULT_SECONDS = 60


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_options("hunt", parser.add_argument)


def run(flags: argparse.Namespace) -> int:
    arguments = with_settings("hunt", flags)
    plan, workers = _plan(arguments), _workers(arguments)
    runtime = plan.runtime.spec if plan.runtime else None
    known = _known_causes(arguments, runtime)
    with interrupting_on_termination(), closing(hunt(plan, workers)) as messages:
        optimizer = next(messages)
        assert isinstance(optimizer, OptimizerFacts)
        if plan.passes:  # It watches no others.
            optimizer = replace(optimizer, passes=plan.with_passes_of(optimizer).passes)
        collector = Collector(optimizer, arguments.results, arguments.artifacts, known)
        is_whole = _collect(messages, collector, arguments.project_remark)
    if arguments.update_baseline:
        _record(
            collector.new_rows,
            arguments.baseline,
            Header(optimizer.spec, plan.target.opset, runtime=runtime),
        )
    elif collector.new_rows:
        return 1
    if not is_whole:
        return INTERRUPTED_EXIT
    if not collector.judged:
        raise UsageError("the hunt could judge no graph, for the reasons above")
    return 0


def _known_causes(arguments: argparse.Namespace, runtime: str | None) -> set[str | None]:
    path: Path | None = arguments.baseline
    if path is None and arguments.update_baseline:
        raise UsageError("--update-baseline needs --baseline=FILE")
    if path is None or (arguments.update_baseline and not path.exists()):
        return set()
    if arguments.results is not None and arguments.results.resolve() == path.resolve():
        raise UsageError(f"{path}: --results would overwrite the baseline; name another file")
    is_results = not arguments.update_baseline and kind_of(path) == "results"
    rows = read_results(path).results if is_results else Baseline.read(path)
    if isinstance(rows, Baseline) and (problem := unchecked.other_runtime(rows.header, runtime)):
        raise UsageError(f"{path}: {problem}")
    causes = {row.cause for row in rows if row.is_fault}
    if None in causes:
        print(
            f"warning: {path} has faults without a cause, which count as new here;"
            " `test --update-baseline` records their causes"
        )
    return causes


def _record(rows: Sequence[Result], path: Path, header: Header) -> None:
    """A cause stays in the baseline though this hunt did not meet it: the next one may."""
    with locked(path):
        old = Baseline.read(path) if path.exists() else Baseline((), header)
        old.updated(rows).write(path)
    print(f"baseline: recorded {counted(len(rows), 'new cause')} in {path}")


def _collect(messages: Iterator[Message], collector: Collector, remark: str) -> bool:
    """Whether the hunt ran to its end. However it ends, its findings are written and shown."""
    is_whole = False
    try:
        collector.write(incomplete=True)
        with progress_line() as show:
            for message in messages:
                if isinstance(message, NewFinding):
                    collector.keep(message)
                elif isinstance(message, TaskReport):
                    collector.count(message)
                    show(collector.summary)
        is_whole = True
    except KeyboardInterrupt:
        pass
    finally:
        collector.write(incomplete=not is_whole)
        summary = collector.summary + ("" if is_whole else " (incomplete)") + remark
        print(*collector.lines(), summary, sep="\n")
    return is_whole


def _plan(arguments: argparse.Namespace) -> Hunt:
    seconds, graphs = arguments.seconds, arguments.graphs
    for flag, amount in (("--seconds", seconds), ("--graphs", graphs)):
        if amount is not None and not amount > 0:
            raise UsageError(f"{flag} must be more than 0, not {amount:g}")
    if arguments.replay is not None:
        check_recipe(arguments.replay, has_models=arguments.models is not None)
    recorded = arguments.baseline if arguments.update_baseline else None
    check_outputs(arguments.artifacts, arguments.results, recorded)
    options = vars(arguments)
    runtime = chosen_runtime(options)
    return Hunt.among(
        options,
        optimizer=arguments.optimizer or (None if runtime else REFERENCE),
        seconds=_DEFAULT_SECONDS if seconds is None and graphs is None else seconds,
        target=Target.among(options).checked(),
        rules=Rules.among(options).checked(),
        runtime=runtime,
    )


def _workers(arguments: argparse.Namespace) -> list[str]:
    """An execnet spec for each. As in xdist, `3*popen` stands for three."""
    count = arguments.numprocesses or "0"
    if count in ("auto", "logical"):
        count = str(os.cpu_count() or 1)
    if not count.isdecimal():
        raise UsageError(f"-n takes a number or auto, not {count!r}")
    specs = ["popen"] * int(count)
    for spec in arguments.tx:
        many = re.fullmatch(r"(\d+)\*(.*)", spec)
        specs += [many[2]] * int(many[1]) if many else [spec]
    return specs or ["popen"]
