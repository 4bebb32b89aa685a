"""`optimize`: rewrite a model, verify the result and write it."""

import argparse
import os
import sys
from collections.abc import Callable, Collection
from pathlib import Path

from onnx_conformance import files
from onnx_conformance.commands.check_options import checks_of, save_inputs
from onnx_conformance.errors import UsageError
from onnx_conformance.files.formats import comments_in
from onnx_conformance.optimizing import pipeline
from onnx_conformance.optimizing.display import Counts, before_and_after
from onnx_conformance.optimizing.job import Job, OptimizedModel
from onnx_conformance.options.flags import add_options
from onnx_conformance.options.project import with_settings
from onnx_conformance.results.layers import output_table
from onnx_conformance.results.terminal import printable, progress_line

LEFT_OUT_EXIT = 1
UNVERIFIED_EXIT = 3


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("input", metavar="IN", type=Path, help="the model")
    parser.add_argument(
        "output", metavar="OUT", type=Path, help="where to write the result; it may be IN"
    )
    add_options("optimize", parser.add_argument)


def run(flags: argparse.Namespace) -> int:
    arguments = with_settings("optimize", flags)
    output: Path = arguments.output
    is_in_place = _real(output) == _real(arguments.input)
    explanation: list[str] = []
    with files.WeightStash() as stash, progress_line() as show:
        job = _job(arguments, show, explanation)
        show(f"reading {arguments.input}")
        source = files.read_model(arguments.input)
        data_files = source.data_files
        _check_output(output, data_files)
        before = Counts.of(source.model, source.size)
        outcome = pipeline.run(source.model, job, stash)
        del source  # Writing takes the most memory.

        show(f"writing {output}")
        if is_in_place and not outcome.kept:
            verb, written = "kept", [output, *sorted(data_files)]
        elif is_in_place and (comments := comments_in(output)):
            raise UsageError(
                f"{output}: not overwritten, since its comments would be lost, such as "
                f"{comments[0][:60]!r}; write the result to another path"
            )
        else:
            verb = "wrote"
            written = files.save_model(outcome.model, output, external_data=bool(data_files))

    after = Counts.of(outcome.model, sum(file.stat().st_size for file in written))
    _print_steps(outcome, explanation)
    print(before_and_after(before, after))
    if outcome.outputs:
        print(output_table(outcome.outputs))
    what = _what_was_written(outcome, job) + arguments.project_remark
    print(printable(f"{verb} {' and '.join(map(str, written))}: {what}"))
    if not all(step.verdict.is_fault for step in outcome.left_out):
        print(
            "What could not be verified was left out. Help the check with --input-shape, "
            "--inputs or --custom-op-library, or keep it unchecked with --no-verify."
        )
    if is_in_place:
        for file in sorted(data_files - set(map(_real, written))):
            print(f"{file} is no longer read by it; delete it unless another model needs it")
    if arguments.save_inputs is not None:
        shown = (step.verdict for step in outcome.left_out if step.verdict.inputs is not None)
        print(save_inputs(arguments.save_inputs, next(shown, None)), file=sys.stderr)
    return _exit_code(outcome)


def _job(arguments: argparse.Namespace, show: Callable[[str], None], explanation: list[str]) -> Job:
    if arguments.passes == []:
        raise UsageError("--passes names no transform; `onnx-conformance list` shows them")
    return Job.among(
        vars(arguments),
        checks=checks_of(arguments, arguments.input, arguments.output),
        explain=explanation.append if arguments.explain else None,
        progress=show,
    )


def _check_output(output: Path, data_files: Collection[Path]) -> None:
    """Refuse now what would fail, or do harm, after all the work."""
    if _real(output) in data_files:
        raise UsageError(f"{output}: cannot write it: it holds the input's external data")
    files.check_writable(output)


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))


def _print_steps(outcome: OptimizedModel, explanation: list[str]) -> None:
    for step in outcome.left_out:
        print(printable(f"onnx-conformance: {step}"), file=sys.stderr)
        if outputs := step.verdict.evidence.get("outputs"):
            print(output_table(outputs), file=sys.stderr)
    for line in explanation:
        print(printable(line))
    for spec, count in outcome.operators_by_optimizer.items():
        print(f"{spec} leaves {count} operators")
    for growth in outcome.grown:
        print(printable(f"{growth}; --allow-growth keeps it"))


def _what_was_written(outcome: OptimizedModel, job: Job) -> str:
    if not outcome.kept:
        return "the original model, unchanged"
    other = outcome.optimizer
    is_lossy = job.checks.lossy or (other and other.lossy)
    verified = "verified within the rounding of its formats" if is_lossy else "verified equal"
    if other and other.allow:
        verified += f" under its own policy {', '.join(sorted(other.allow))}"
    state = verified if job.verify else "not verified"
    return f"the result of {', then '.join(outcome.kept)}, {state}"


def _exit_code(outcome: OptimizedModel) -> int:
    if any(step.verdict.is_fault for step in outcome.left_out):
        return LEFT_OUT_EXIT
    return UNVERIFIED_EXIT if outcome.left_out else 0
