"""Bisection over an optimizer's passes: which of them fire, and which are at fault."""

from collections.abc import Callable, Container, Iterator, Sequence
from functools import cache
from typing import NamedTuple

from onnx import ModelProto

# A fault that seems to need more is one that comes and goes, as a read past an array does.
_MOST_PASSES_AT_FAULT = 4


class PassResult(NamedTuple):
    """What some passes made of a model."""

    symptom: str | None
    """Alike for two runs that show the same fault, and None where the result is sound."""
    result: ModelProto | None


class Blame(NamedTuple):
    passes: tuple[str, ...]
    """Empty where the fault shows with every pass off."""
    model: ModelProto
    """On which these passes alone show it: the original, or what sound passes made of that."""


Run = Callable[[ModelProto, Sequence[str]], PassResult]


def passes_that_change(
    passes: Sequence[str],
    outcome: Callable[[Sequence[str]], object],
    among: Container[str] | None = None,
) -> Iterator[str]:
    """In order. It bisects over prefixes, so that a pass which needs an earlier one counts too."""
    after_first = cache(lambda count: outcome(passes[:count]))

    def of(places: Sequence[int]) -> Iterator[str]:
        if not places or after_first(places[0]) == after_first(places[-1] + 1):
            return
        if len(places) == 1:
            yield passes[places[0]]
        else:
            yield from of(places[: len(places) // 2])
            yield from of(places[len(places) // 2 :])

    return of([at for at, name in enumerate(passes) if among is None or name in among])


def passes_at_fault(
    model: ModelProto, passes: Sequence[str], symptom: str, run: Run
) -> Blame | None:
    """For a symptom that all the passes together show. None where no few of them do."""
    under = cache(lambda *chosen: run(model, chosen))
    needed = _needed(passes, lambda chosen: under(*chosen).symptom == symptom)
    if needed is None:
        return None
    for name in reversed(needed if len(needed) > 1 else ()):
        others = [it for it in needed if it != name]
        tried = under(*others)
        if tried.symptom is None and tried.result is not None:
            # The others only lay the pattern bare.
            if run(tried.result, [name]).symptom == symptom:
                return Blame((name,), tried.result)
        elif name == needed[-1] and tried.symptom not in (None, under().symptom):
            # The last only trips over what the others broke.
            return passes_at_fault(model, others, tried.symptom, run)
    return Blame(needed, model)


def _needed(
    passes: Sequence[str], shows: Callable[[Sequence[str]], bool]
) -> tuple[str, ...] | None:
    """The earliest pass that tips the result over, and the earlier ones that it needs for that."""
    needed: list[str] = []
    while not shows(needed):
        last = next(passes_that_change(passes, lambda first: shows([*first, *needed])), None)
        if last is None or len(needed) == _MOST_PASSES_AT_FAULT:
            return None
        needed.insert(0, last)
        passes = passes[: passes.index(last)]
    return tuple(needed)
