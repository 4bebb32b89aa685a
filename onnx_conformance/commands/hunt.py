"""`onnx-conformance hunt`: generated graphs, and one minimal reproducer for each cause."""

import argparse
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

from onnx_conformance.errors import INTERRUPTED_EXIT, UsageError
from onnx_conformance.files.project import project_defaults, project_remark
from onnx_conformance.files.termination import interrupting_on_termination
from onnx_conformance.gate import Baseline, Header, locked, unchecked
from onnx_conformance.hunting.collector import Collector
from onnx_conformance.hunting.plan import Hunt, Message, NewFinding, OptimizerFacts, TaskReport
from onnx_conformance.hunting.recipes import check_recipe
from onnx_conformance.hunting.workers import hunt
from onnx_conformance.optimizers import REFERENCE
from onnx_conformance.oracle.rules import Rules, add_rule_flags
from onnx_conformance.reproducer import check_outputs
from onnx_conformance.results import Result, read_results
from onnx_conformance.results.findings import counted
from onnx_conformance.results.stored import kind_of
from onnx_conformance.results.target import Target, add_target_flags
from onnx_conformance.results.terminal import progress_line
from onnx_conformance.runtimes.spec import add_runtime_flags, runtime_from_flags

_DEFAULT_SECONDS = 60


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--optimizer", metavar="SPEC", help="as for `test`")
    add("--optimizer-python", metavar="PATH", help="run the optimizer under another interpreter")
    add("--optimizer-timeout", type=float, metavar="SECONDS", help="time limit for one call")
    add("--seconds", type=float, metavar="N", help=f"how long to search ({_DEFAULT_SECONDS})")
    add("--graphs", type=int, metavar="N", help="stop after so many graphs")
    add("--first", type=int, default=0, metavar="N", help="the number of the first graph")
    add("--seed", type=int, default=0, metavar="N", help="the same seed gives the same graphs")
    add("--replay", metavar="RECIPE", help="try only the graph that a finding's `again:` names")
    add("--models", type=_path, metavar="DIR", help="pieces of these models join the seeds")
    globs: dict[str, Any] = {"action": "append", "default": [], "metavar": "GLOB"}
    add("--transform", **globs, help="start from these transforms or seed families; repeatable")
    add("--pass", **globs, dest="passes", help="aim at these passes of the optimizer; repeatable")
    add("--baseline", type=_path, metavar="FILE", help="fail only on a cause that this file lacks")
    add("--update-baseline", action="store_true", help="add the causes found to the baseline")
    add("-n", "--numprocesses", metavar="WORKERS", help="a number, or auto")
    add("--tx", action="append", default=[], metavar="SPEC", help="an xdist worker; repeatable")
    add("--results", type=_path, metavar="FILE", help="write the findings as JSON")
    add("--artifacts", type=_path, metavar="DIR", help="write a reproducer for each finding")
    add_runtime_flags(add)
    add_rule_flags(add)
    add_target_flags(add)


def _path(text: str) -> Path:
    return Path(text).expanduser()


def run(arguments: argparse.Namespace) -> int:
    plan, workers = _plan(arguments), _workers(arguments)
    runtime = plan.runtime.spec if plan.runtime else None
    known = _known_causes(arguments, runtime)
    with interrupting_on_termination(), closing(hunt(plan, workers)) as messages:
        optimizer = next(messages)
        assert isinstance(optimizer, OptimizerFacts)
        if plan.passes:  # It watches no others.
            optimizer = replace(optimizer, passes=plan.aimed_at(optimizer).passes)
        collector = Collector(optimizer, arguments.results, arguments.artifacts, known)
        is_whole = _collect(messages, collector, project_remark(arguments))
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
    given = project_defaults() | {k: v for k, v in vars(arguments).items() if v is not None}
    runtime = runtime_from_flags(arguments)
    return Hunt(
        given.get("optimizer", None if runtime else REFERENCE),
        given.get("optimizer_python"),
        given.get("optimizer_timeout"),
        arguments.seed,
        _DEFAULT_SECONDS if seconds is None and graphs is None else seconds,
        arguments.first,
        graphs,
        arguments.replay,
        arguments.models and str(arguments.models),
        Target.from_flags(arguments),
        Rules.from_flags(arguments),
        arguments.transform,
        arguments.passes,
        runtime,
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
