"""What the command shows: a line of progress, and the model before and after."""

import shutil
import sys
import threading
import time
from collections import Counter
from dataclasses import dataclass
from typing import Self

from onnx_conformance.files.limits import readable_size

_CLEAR_LINE = "\r\x1b[K"
_TICK_SECONDS = 1


class Progress:
    """The current step and the time so far, on one line of a terminal and nowhere else."""

    def __init__(self) -> None:
        self._step = ""
        self._started = time.monotonic()
        self._is_shown = sys.stderr.isatty()
        self._lock = threading.Lock()
        self._ended = threading.Event()

    def __enter__(self) -> Self:
        if self._is_shown:
            threading.Thread(target=self._tick, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._ended.set()
        self.show("")

    def show(self, step: str) -> None:
        with self._lock:
            self._step = step
            self._draw()

    def _tick(self) -> None:
        while not self._ended.wait(_TICK_SECONDS):
            with self._lock:
                self._draw()

    def _draw(self) -> None:
        if self._is_shown:
            step = printable(self._step)
            line = f"[{time.monotonic() - self._started:.0f} s] {step}" if step else ""
            width = shutil.get_terminal_size().columns
            print(_CLEAR_LINE + line[: width - 1], end="", file=sys.stderr, flush=True)


@dataclass(frozen=True)
class Census:
    operators: Counter[str]
    size: int


def before_and_after(before: Census, after: Census) -> str:
    rows = [("", "before", "after", "")]
    for name in sorted(before.operators | after.operators, key=str):  # A corrupt name is bytes.
        rows.append(_row(printable(name), before.operators[name], after.operators[name]))
    rows.append(_row("operators", before.operators.total(), after.operators.total()))
    rows.append(("size", readable_size(before.size), readable_size(after.size), ""))
    width = max(len(row[0]) for row in rows)
    return "\n".join(
        f"{name:<{width}}  {old:>10}  {new:>10}  {change:>6}".rstrip()
        for name, old, new, change in rows
    )


def _row(name: str, old: int, new: int) -> tuple[str, str, str, str]:
    return name, str(old), str(new), f"{new - old:+}" if new != old else ""


def printable(text: str) -> str:
    """Names come from models, and must not reach a terminal as control codes."""
    return "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in str(text))
