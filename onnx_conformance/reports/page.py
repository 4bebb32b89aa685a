"""One self-contained HTML page. It reads without JavaScript, which only the filters need."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from importlib.resources import files
from xml.etree.ElementTree import Element, tostring

from onnx_conformance.oracle.verdict import FAULTS
from onnx_conformance.reports.columns import Column, applied_share, counted, transforms_of
from onnx_conformance.reports.findings import fault_entries, open_entries
from onnx_conformance.reports.markup import tag
from onnx_conformance.results import Result
from onnx_conformance.results.wording import Tally

TITLE = "ONNX optimizer conformance"
POLICY = "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'"
NOTES = {
    "matrix": "A cell counts the rewrites applied, of those expected. A miss is not a fault."
    " Select a cell to see its cases.",
    "faults": "Red boxes are gone or changed after the optimizer, and amber ones are new or"
    " changed. A constant is listed in the node that reads it, after its operand's position.",
    "open": "Rewrites that did not happen, and cases that the inputs tried could not settle.",
}

Entries = Callable[[Sequence[Result], str], Iterable[Element]]


def html_report(columns: Sequence[Column]) -> str:
    transforms = transforms_of(columns)
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", http_equiv="Content-Security-Policy", content=POLICY),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("title", TITLE),
        tag("style", _asset("page.css")),
    )
    body = tag(
        "body",
        tag("h1", TITLE),
        tag("div", *map(_card, columns), class_="cards"),
        _filters(columns, transforms),
        _section("matrix", "Transforms", [_matrix(columns, transforms)]),
        _section("faults", "Faults", _entries(columns, transforms, fault_entries)),
        _section("open", "Missed and undecided", _entries(columns, transforms, open_entries)),
        tag("script", _asset("page.js")),
    )
    page = tostring(tag("html", head, body, lang="en"), encoding="unicode", method="html")
    return f"<!DOCTYPE html>\n{page}\n"


def _asset(name: str) -> str:
    return files("onnx_conformance.reports").joinpath(name).read_text(encoding="utf-8")


def _card(column: Column) -> Element:
    total = column.total
    bar = _bar(total)
    settled = total.cases > total.undecided
    tone = "bad" if total.faults else "good" if settled else None
    return tag(
        "div",
        tag("h3", column.label),
        tag("strong", counted(total.faults, "fault"), class_=tone),
        tag("p", f"{counted(total.cases, 'case')}, {total.undecided:,} undecided"),
        None if bar is None else tag("p", bar, f"{applied_share(total)} applied"),
    )


def _bar(tally: Tally) -> Element | None:
    expected = tally.applied + tally.missed
    if not expected:
        return None
    return tag("span", class_="bar", style=f"--share:{tally.applied / expected:.0%}")


def _filters(columns: Sequence[Column], transforms: Sequence[str]) -> Element:
    """Transforms and optimizers go by number, so that no name ends up in an attribute."""
    kinds = [(kind, kind) for kind in (*FAULTS, "missed", "undecided")]
    hint = "Search names and messages"
    return tag(
        "form",
        tag("input", type="search", name="search", placeholder=hint, aria_label=hint),
        _select("transform", enumerate(transforms)),
        _select("optimizer", enumerate(column.label for column in columns)),
        _select("verdict", kinds),
        tag("label", tag("input", type="checkbox", name="faulty"), " Faults only"),
        tag("button", "Reset", type="reset"),
        id="filters",
    )


def _select(name: str, choices: Iterable[tuple[object, str]]) -> Element:
    options = (tag("option", text, value=value) for value, text in choices)
    everything = tag("option", f"All {name}s", value="")
    return tag("select", everything, *options, name=name, aria_label=name)


def _section(name: str, title: str, content: Iterable[Element]) -> Element:
    heading = tag("h2", title, " ", tag("output"))
    return tag("section", heading, tag("p", NOTES[name]), tag("div", *content), id=name)


def _matrix(columns: Sequence[Column], transforms: Sequence[str]) -> Element:
    titles = (tag("th", title, scope="col") for title in ["Transform", *(c.label for c in columns)])
    rows = (
        tag("tr", tag("th", name, scope="row"), *(_cell(c.tallies.get(name)) for c in columns))
        for name in transforms
    )
    return tag("table", tag("thead", tag("tr", *titles)), tag("tbody", *rows))


def _cell(tally: Tally | None) -> Element:
    if tally is None:
        return tag("td", tag("small", "not run"))
    button = tag("button", _bar(tally), applied_share(tally), title=counted(tally.cases, "case"))
    if tally.faults:
        button.append(tag("b", counted(tally.faults, "fault"), class_="bad"))
    if tally.undecided:
        button.append(tag("b", f"{tally.undecided:,} undecided"))
    return tag("td", button)


def _entries(
    columns: Sequence[Column], transforms: Sequence[str], entries: Entries
) -> Iterator[Element]:
    for row, transform in enumerate(transforms):
        for number, column in enumerate(columns):
            for entry in entries(column.results.get(transform, []), column.label):
                entry.attrib |= {"data-transform": str(row), "data-optimizer": str(number)}
                yield entry
