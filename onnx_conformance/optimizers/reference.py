"""The reference transforms, in this process, so that a debugger and coverage reach them."""

import traceback
from collections.abc import Container, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain

from onnx import ModelProto

from onnx_conformance import __version__, rewrite
from onnx_conformance.errors import UsageError
from onnx_conformance.files.stable import stable, stable_output
from onnx_conformance.optimizers.interface import REFERENCE, Optimizer, OptimizerFailed
from onnx_conformance.oracle.verdict import Verdict
from onnx_conformance.process.deadline import OutOfTime, call_within
from onnx_conformance.registry.options import Options
from onnx_conformance.rewrite.driver import Decision, Explain

_SOURCE = """\
from onnx_conformance import rewrite


def optimize(model):
    options = rewrite.{options!r}
    return rewrite.apply(model, {transforms!r}, options=options{rest})
"""


@dataclass
class ReferenceOptimizer(Optimizer):
    """Named transforms, or else a preset."""

    transforms: Sequence[str] | None = None
    preset: str = "simplify"
    options: Options = field(default_factory=Options)
    explain: Explain | None = None
    timeout: float | None = None

    spec = name = REFERENCE
    version = __version__

    def __call__(self, model: ModelProto, passes: Sequence[str] | None = None) -> ModelProto:
        apply = partial(
            rewrite.apply,
            model,
            self.transforms,
            preset=self.preset,
            options=self.options,
            explain=self.explain,
            without=self._left_out(passes),
        )
        try:
            return call_within(self.timeout, apply) if self.timeout else apply()
        except (UsageError, MemoryError):
            raise
        except Exception as error:
            raise _failure(error, self.timeout) from error

    def passes(self) -> list[str]:
        return list(dict.fromkeys(chain.from_iterable(rewrite.plan(self.transforms, self.preset))))

    def source(self, passes: Sequence[str] | None = None) -> str:
        rest = f", preset={self.preset!r}" if self.transforms is None else ""
        rest += f", without={left_out!r}" if (left_out := self._left_out(passes)) else ""
        return _SOURCE.format(options=self.options, transforms=self.transforms, rest=rest)

    def for_case(self, transforms: Sequence[str] | None, options: Options) -> Optimizer:
        return replace(self, transforms=transforms, options=options)

    def fired(self, model: ModelProto, among: Container[str] | None = None) -> list[str]:
        decisions: list[Decision] = []
        with suppress(OptimizerFailed):
            replace(self, explain=decisions.append)(model)
        applied = {it.transform for it in decisions if it.refusal is None}
        return [it for it in self.passes() if it in applied and (among is None or it in among)]

    def _left_out(self, passes: Sequence[str] | None) -> list[str]:
        return [] if passes is None else [name for name in self.passes() if name not in passes]

    def __str__(self) -> str:
        return (
            f"the preset {self.preset}" if self.transforms is None else ", ".join(self.transforms)
        )


def _failure(error: Exception, timeout: float | None) -> OptimizerFailed:
    cause: BaseException | None = error
    transform = None
    if isinstance(error, rewrite.TransformFailed):
        cause, transform = error.__cause__, error.transform
        if cause is None:  # The driver stopped it.
            return OptimizerFailed(Verdict("timeout", f"it was {error.reason}"), "", transform)
    if isinstance(cause, MemoryError):
        raise cause
    if isinstance(cause, OutOfTime):
        verdict = Verdict("timeout", f"it did not end within {timeout:g} s")
        return OptimizerFailed(verdict, "", transform)
    verdict = Verdict("crash", stable(f"it raised {type(cause).__name__}: {cause}"))
    output = stable_output("".join(traceback.format_exception(error)))
    return OptimizerFailed(verdict, output, transform)
