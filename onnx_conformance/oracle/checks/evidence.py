"""No check found a fault: say what was tried, unless a doubt remains."""

from onnx_conformance.oracle.comparison import Comparison
from onnx_conformance.oracle.verdict import Verdict

ORDER = 190
_MOST_NAMED = 4


def check(comparison: Comparison) -> Verdict | None:
    shapes: dict[str, dict[tuple[int, ...], None]] = {}
    for feed in comparison.agreed:
        for name, value in feed.items():
            if hasattr(value, "shape"):
                shapes.setdefault(name, {})[value.shape] = None
    comparison.evidence["inputs_tried"] = len(comparison.agreed)
    comparison.evidence["sizes"] = {name: [*map(list, tried)] for name, tried in shapes.items()}
    named = [f"{name} {_ranges([*tried])}" for name, tried in [*shapes.items()][:_MOST_NAMED]]
    if len(shapes) > _MOST_NAMED:
        named.append(f"and {len(shapes) - _MOST_NAMED} more")
    if named:
        comparison.remarks.insert(0, f"at the sizes {', '.join(named)}")
    return comparison.doubt


def _ranges(shapes: list[tuple[int, ...]]) -> str:
    """As in `[1..3, 8]`."""
    ends = ((min(sizes), max(sizes)) for sizes in zip(*shapes, strict=False))
    return f"[{', '.join(f'{low}..{high}' if low < high else str(low) for low, high in ends)}]"
