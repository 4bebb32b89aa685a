"""Refuses, before the first test, what would fail every test, lose the run or check nothing."""

from onnx_conformance.cases.user_models import cases_in
from onnx_conformance.errors import UsageError
from onnx_conformance.gate import unchecked
from onnx_conformance.reproducer import check_outputs
from onnx_conformance.suite.flags import path_option
from onnx_conformance.suite.session import Session


def check_usage(session: Session) -> None:
    _check_combinations(session)
    _check_paths(session)
    _check_baseline(session)
    optimizer, _ = session.optimizer, session.against
    if session.options.reach and not (optimizer.passes() and optimizer.tells_what_fired):
        raise UsageError(f"--reach needs an optimizer that lists its passes, unlike {session.spec}")


def _check_combinations(session: Session) -> None:
    options = session.options
    has_other = options.against or options.against_python
    if options.update_baseline and options.baseline is None:
        raise UsageError("--update-baseline needs --baseline=FILE")
    if options.update_golden and session.goldens is None:
        raise UsageError("--update-golden needs --golden-dir for any optimizer but the reference")
    if options.golden_dir and session.runtime and options.optimizer is None:
        raise UsageError("--golden-dir needs --optimizer: a runtime hands back no model")
    if has_other and options.baseline is not None:
        raise UsageError("--against takes the place of --baseline: give one of them")
    if has_other and options.optimizer is None and session.runtime is None:
        raise UsageError("--against needs --optimizer or --runtime, the version that is held to it")


def _check_paths(session: Session) -> None:
    models, results, baseline, artifacts = (
        path_option(session.config, name) for name in ("models", "results", "baseline", "artifacts")
    )
    if models is not None:
        cases_in(models)
    if results and baseline and results.resolve() == baseline.resolve():
        raise UsageError(f"{results}: --results would overwrite the baseline")
    check_outputs(artifacts, results, baseline if session.options.update_baseline else None)


def _check_baseline(session: Session) -> None:
    if (baseline := session.baseline) is None:
        return
    problem = unchecked.other_opset(baseline.header, session.target.opset)
    problem = problem or unchecked.other_runtime(baseline.header, session.options.runtime)
    if problem is None and session.options.optimizer is None:
        problem = unchecked.forgotten_optimizer(baseline.header)
    if problem is not None:
        raise UsageError(f"{session.options.baseline}: {problem}")
