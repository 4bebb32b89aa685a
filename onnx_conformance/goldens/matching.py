"""Whether a model is still the one that a golden holds."""

import difflib

from onnx import ModelProto

from onnx_conformance.files.disk import normalized
from onnx_conformance.files.golden_text.document import (
    UnreadableGolden,
    parse,
    refuse_newer,
    render,
    without_header,
)
from onnx_conformance.files.golden_text.outline import Outline, is_summary, summary

_DIFF_LINES = 200


def difference(stored_text: str, model: ModelProto) -> str | None:
    """None where they match, else a unified diff from the stored graph to the model's.

    Last digits of floats, names of inner tensors and the layout of the text do not count.
    Raises `UnreadableGolden` or `NewerGolden`, both kinds of `UsageError`.
    """
    stored_text = normalized(stored_text)
    refuse_newer(stored_text)
    text = render(model)
    # First as text, which also serves a model that onnx's parser cannot read back.
    if without_header(text) == without_header(stored_text):
        return None
    stored = parse(stored_text)
    try:
        expected = Outline(stored)
    except (ValueError, KeyError) as error:
        raise UnreadableGolden(f"a fingerprint in it is damaged: {error}") from error
    if expected.matches(Outline(summary(model) if is_summary(stored) else model)):
        return None
    return _diff(render(stored), text)


def _diff(stored: str, actual: str) -> str:
    before, after = stored.splitlines(), actual.splitlines()
    lines = list(difflib.unified_diff(before, after, "golden", "actual", lineterm=""))
    if len(lines) > _DIFF_LINES:
        lines[_DIFF_LINES:] = [f"... and {len(lines) - _DIFF_LINES} more lines"]
    return "\n".join(lines)
