"""The report as HTML for a notebook: no scripts, and the notebook's own colours."""

from __future__ import annotations

from xml.etree.ElementTree import Element, tostring

from ngjit.explain.facts import Facts
from ngjit.explain.markup import add
from ngjit.explain.picture import COLOURS, draw
from ngjit.explain.sections import Entry, place_text, sections, size_text, summary, title

_CODE = "font-family: monospace; background: none; color: inherit; white-space: pre-wrap"
_BAR_EMS = 22


def page(heading: str) -> Element:
    # The class keeps Jupyter from reading the user's dollar signs as mathematics.
    root = Element("div", {"class": "tex2jax_ignore mathjax_ignore"})
    root.set("style", "line-height: 1.5; max-width: 64em; overflow-wrap: anywhere")
    add(add(root, "div"), "code", heading, style=f"{_CODE}; font-weight: bold")
    return root


def as_html(facts: Facts) -> str:
    root = page(title(facts))
    add(root, "div", summary(facts))
    draw(root, facts)
    for section in sections(facts):
        add(root, "div", section.title, style="font-weight: bold; margin-top: 0.8em")
        body = add(root, "div", style="margin-left: 1em")
        for entry in section.entries:
            add_entry(body, entry)
        if section.title == "Memory":
            _add_bars(body, facts)
    return tostring(root, encoding="unicode", method="html")


def add_entry(parent: Element, entry: Entry) -> None:
    add(parent, "div", f"{entry.label}. {entry.says}" if entry.label else entry.says)
    for line in entry.lines:
        row = add(parent, "div", style=f"margin-left: {1.5 * bool(entry.says)}em")
        place = f"{_CODE}; opacity: 0.65; margin-right: 1em"
        add(row, "code", place_text(line), title=line.file, style=place)
        add(row, "code", line.text, style=_CODE)


def _add_bars(parent: Element, facts: Facts) -> None:
    bars = [
        ("ngjit", facts.scratch_bytes, COLOURS["scratch"]),
        ("NumPy", facts.findings.numpy_bytes, "grey"),
    ]
    longest = max(size for _, size, _ in bars)
    for name, size, colour in bars if longest else []:
        row = add(parent, "div", style="display: flex; align-items: center; gap: 0.5em")
        add(row, "span", name, style="width: 4em; flex: none")
        length = f"width: {_BAR_EMS * size / longest:.2f}em; min-width: 1px"
        add(row, "span", style=f"{length}; height: 0.8em; background: {colour}")
        add(row, "span", size_text(size), style="flex: none")
