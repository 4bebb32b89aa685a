"""Text for a terminal: tables and a line of progress. Their libraries load on first use."""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager


def printable(text: str) -> str:
    """Spells out control characters, which a terminal or a page would obey or hide."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in text)


def table(rows: Iterable[Iterable[object]], text_columns: int = 1) -> str:
    """The first row holds the titles. Text columns come first; the others align right."""
    from tabulate import tabulate

    cells = [[printable(str(cell)) for cell in row] for row in rows]
    sides = ["left" if at < text_columns else "right" for at in range(len(cells[0]))]
    return str(tabulate(cells, tablefmt="plain", colalign=sides, disable_numparse=True))


@contextmanager
def progress_line() -> Iterator[Callable[[str], None]]:
    """Gives a function that shows a step and the time so far, on a terminal and nowhere else."""
    if not sys.stderr.isatty():
        yield lambda step: None
        return
    from rich.console import Console
    from rich.progress import Progress, TextColumn, TimeElapsedColumn

    columns = TimeElapsedColumn(), TextColumn("{task.description}", markup=False)
    console = Console(stderr=True)
    with Progress(*columns, console=console, transient=True, redirect_stdout=False) as line:
        task = line.add_task("")
        yield lambda step: line.update(task, description=printable(step), refresh=True)
