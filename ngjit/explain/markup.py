"""Elements of HTML and SVG. Their text and attributes are escaped when the tree is written."""

from __future__ import annotations

from xml.etree.ElementTree import Element, SubElement

from ngjit.explain.text import printable


def add(parent: Element, tag: str, text: str = "", /, **attributes: object) -> Element:
    """An underscore in an attribute's name stands for a hyphen."""
    named = {name.replace("_", "-"): printable(str(value)) for name, value in attributes.items()}
    element = SubElement(parent, tag, named)
    element.text = printable(text)
    return element
