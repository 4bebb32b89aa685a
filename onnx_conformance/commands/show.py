"""`onnx-conformance show`: a case as ONNX text, and what an optimizer makes of it."""

import argparse
from collections.abc import Iterator
from dataclasses import replace
from difflib import get_close_matches
from importlib.util import find_spec

from onnx_conformance import registry
from onnx_conformance.cases import Case
from onnx_conformance.cases.catalogue import cases_of, torch_modules_of
from onnx_conformance.cases.context import SEPARATOR, contexts
from onnx_conformance.cases.draws import DRAWS
from onnx_conformance.cases.pins import Pins
from onnx_conformance.cases.user_models import cases_in
from onnx_conformance.errors import UsageError
from onnx_conformance.files.golden_text.document import as_text
from onnx_conformance.optimizers import open_optimizer
from onnx_conformance.options.flags import add_options
from onnx_conformance.options.project import with_settings
from onnx_conformance.oracle.rules import Rules
from onnx_conformance.results.judgement import USER_MODELS, Judgement, judge
from onnx_conformance.results.target import LeftOut, Target
from onnx_conformance.results.terminal import printable

_FAULT_EXIT, _UNDECIDED_EXIT = 1, 3


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("name", metavar="TRANSFORM/CASE", help="as a run names it, with a context or as a draw")
    add("--hypothesis-seed", metavar="N", help="the seed of the run that made the draw")
    add_options("show", add)


def run(flags: argparse.Namespace) -> int:
    arguments = with_settings("show", flags)
    transform, _, name = (part.strip() for part in arguments.name.partition("/"))
    rules, target = Rules.among(vars(arguments)).checked(), Target.among(vars(arguments)).checked()
    try:
        case = target.fit(_find(transform, name, arguments), rules)
    except LeftOut as reason:
        raise UsageError(f"{transform}/{name} is among the cases left out: {reason}") from None
    expected = case.expect.description if case.expect else "only that the result is sound"
    shown = f"# {transform}/{name}\n# expected: {expected}\n{as_text(case.model())}"
    if arguments.optimizer is None:
        print(shown)
        return 0
    python, timeout = arguments.optimizer_python, arguments.optimizer_timeout
    with open_optimizer(arguments.optimizer, python, timeout, arguments.in_process) as optimizer:
        print(shown, flush=True)
        judgement = judge(optimizer, transform, case, rules)
    print(*_outcome(judgement), sep="\n")
    verdict = judgement.verdict
    return 0 if verdict else _FAULT_EXIT if verdict.is_fault else _UNDECIDED_EXIT


def _find(transform: str, name: str, arguments: argparse.Namespace) -> Case:
    models, seed = arguments.models, arguments.hypothesis_seed
    if transform == USER_MODELS and models is None:
        raise UsageError(f"the cases of {USER_MODELS} need --models=DIR")
    fixed = cases_in(models) if transform == USER_MODELS else cases_of(transform)
    cases = {case.name: case for case in fixed}
    if not name:
        raise UsageError(f"name one of its cases as {transform}/CASE: {', '.join(cases)}")
    bare, _, around = name.partition(SEPARATOR)
    if found := cases.get(name):
        return found
    for context in contexts():
        if context.name == around and bare in cases:
            if found := context.wrap(cases[bare]):
                return found
            raise UsageError(f"the context {around} has nothing to wrap in {transform}/{bare}")
    if registry.DRAW_PREFIX in name and transform in registry.transform_names():
        if found := next((it for it in _draws(transform, name, seed) if it.name == name), None):
            return found
        raise UsageError(f"{transform} has no {name}; give the --hypothesis-seed that drew it")
    names = [*cases, *(f"{bare}{SEPARATOR}{it.name}" for it in contexts() if bare in cases)]
    near = get_close_matches(name, names, n=1)
    hint = f"did you mean {near[0]}?" if near else f"`onnx-conformance show {transform}` names them"
    raise UsageError(f"{transform} has no case {name!r}; {hint}")


def _draws(transform: str, name: str, seed: str | None) -> Iterator[Case]:
    """Those of every profile, the quickest to make first."""
    prefix = name.partition(registry.DRAW_PREFIX)[0]
    module = next((it for it in torch_modules_of(transform) if prefix == f"{it.name}_"), None)
    if module and find_spec("torch") is None:
        raise UsageError(f"{name} is exported by torch, which is not installed")
    pins = Pins(transform, module)
    for draws in (pins, pins.live(), pins.fresh(max(DRAWS.values()), seed)):
        yield from (replace(case, name=prefix + case.name) for case in draws)


def _outcome(judgement: Judgement) -> Iterator[str]:
    if judgement.after is not None:
        yield f"\n# after {judgement.optimizer.label}\n{as_text(judgement.after)}"
    yield printable(f"\n{judgement.verdict.message}")
    behind = judgement.with_what_is_behind(judgement.result())
    if behind.allowed_by:
        yield f"if that is meant, pass {behind.allowed_by}"
    if behind.behind_detail:
        yield printable(f"behind it, {behind.behind}: {behind.behind_detail}")
    if judgement.structure is not None:
        yield f"rewrite: {judgement.structure}"
    if judgement.output:
        yield printable(judgement.output)
