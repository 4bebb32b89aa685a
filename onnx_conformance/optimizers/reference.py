"""The reference transforms as an optimizer."""

from collections.abc import Sequence

from onnx import ModelProto

from onnx_conformance import __version__, rewrite
from onnx_conformance.errors import UsageError
from onnx_conformance.optimizers.isolated import Optimizer, OptimizerFailed, open_optimizer
from onnx_conformance.oracle.verdict import Verdict
from onnx_conformance.registry.options import Options

REFERENCE = "reference"


class Reference:
    """The reference transforms, in this process, so that a debugger and coverage reach them."""

    spec = name = REFERENCE
    version = __version__
    label = f"{name} {version}"

    def __call__(
        self,
        model: ModelProto,
        passes: Sequence[str] | None = None,
        options: Options | None = None,
    ) -> ModelProto:
        try:
            return rewrite.apply(model, passes, options=options)
        except UsageError:
            raise
        except Exception as error:
            detail = f"the optimizer raised {type(error).__name__}: {error}"
            raise OptimizerFailed(Verdict("crash", detail)) from error

    def passes(self) -> list[str]:
        return rewrite.plan()[0]

    def close(self) -> None:
        """It holds no worker."""


Subject = Optimizer | Reference


def open_subject(spec: str, python: str | None = None, timeout: float | None = None) -> Subject:
    if spec != REFERENCE:
        return open_optimizer(spec, python, timeout)
    if python is not None:
        raise UsageError("--optimizer-python needs --optimizer: the reference runs in this process")
    return Reference()
