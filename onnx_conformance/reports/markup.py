"""Pages are built as element trees, so that a name can only ever be text."""

from xml.etree.ElementTree import Element

from onnx_conformance.results.terminal import printable


def tag(name: str, /, *children: Element | str | None, **attributes: object) -> Element:
    """`class_` is `class` and `data_kind` is `data-kind`. Whatever is None is left out."""
    element = Element(name)
    for key, value in attributes.items():
        if value is not None:
            element.set(key.rstrip("_").replace("_", "-"), str(value))
    for child in children:
        if isinstance(child, Element):
            element.append(child)
        elif child and len(element):
            element[-1].tail = (element[-1].tail or "") + printable(child)
        elif child:
            element.text = (element.text or "") + printable(child)
    return element
