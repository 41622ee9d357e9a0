"""A chart with a column for each kernel and a row for each buffer, marked where they meet."""

from __future__ import annotations

import itertools
from xml.etree.ElementTree import Element

from ngjit.explain.facts import Facts
from ngjit.explain.markup import add
from ngjit.explain.sections import counted, kernel_text, place_text, size_text
from ngjit.passes.settings import BufferReport, KernelReport

# More than this no longer reads as a picture; the list of kernels has them all.
MAX_KERNELS, MAX_BUFFERS, MAX_LABEL_LENGTH = 24, 40, 24
# Of middling lightness, to show on both light and dark pages.
COLOURS = {"argument": "#3b82d6", "captured": "#9568d0", "scratch": "#dd7a1c", "result": "#22995e"}
_ROW, _COLUMN, _RADIUS, _CHARACTER = 24, 36, 6, 7.5  # pixels
_SIZE_WIDTH, _LEGEND_WIDTH = 104, 470


def draw(parent: Element, facts: Facts) -> None:
    kernels = facts.findings.kernels[:MAX_KERNELS]
    touched = _in_order_of_use(kernels)
    if not touched:
        return
    buffers, names = touched[:MAX_BUFFERS], _names(touched, facts)
    left = round(_CHARACTER * max(len(names[each][0]) for each in buffers)) + _SIZE_WIDTH
    bottom = _ROW * (len(buffers) + 1)
    width = max(left + _COLUMN * len(kernels) + _RADIUS, _LEGEND_WIDTH)
    scroller = add(parent, "div", style="overflow-x: auto; margin-top: 0.8em")
    svg = add(scroller, "svg", width=width, height=bottom + 1.5 * _ROW, role="img")
    svg.attrib |= {"fill": "currentColor", "font-size": "12", "font-family": "monospace"}
    svg.set("aria-label", "The buffers that each kernel reads and writes")
    columns = [left + _COLUMN * (at + 0.5) for at in range(len(kernels))]
    _label(svg, "kernel", left - 10, _ROW / 2, text_anchor="end", opacity=0.7)
    for number, (kernel, x) in enumerate(zip(kernels, columns, strict=True), 1):
        _draw_kernel(svg, number, kernel, x, bottom, facts.threads)
    for at, buffer in enumerate(buffers, 1):
        uses = [
            (x, buffer in kernel.reads, buffer in kernel.writes)
            for kernel, x in zip(kernels, columns, strict=True)
            if buffer in kernel.reads | kernel.writes
        ]
        y, (name, kind) = _ROW * (at + 0.5), names[buffer]
        _label(svg, name, 0, y, fill=COLOURS[kind], font_weight="bold")
        _label(svg, size_text(buffer.size), left - 10, y, text_anchor="end", opacity=0.7)
        _draw_uses(svg, uses, y, COLOURS[kind])
    _draw_legend(svg, bottom + 0.8 * _ROW)
    if len(buffers) < len(touched) or len(kernels) < len(facts.findings.kernels):
        shown = f"{counted(len(kernels), 'kernel')} and {counted(len(buffers), 'buffer')}"
        add(parent, "div", f"The picture shows the first {shown}.")


def _in_order_of_use(kernels: list[KernelReport]) -> list[BufferReport]:
    groups = (group for kernel in kernels for group in (kernel.reads, kernel.writes))
    ordered = (sorted(group, key=lambda each: (each.is_temporary, each.number)) for group in groups)
    return list(dict.fromkeys(buffer for group in ordered for buffer in group))


def _names(buffers: list[BufferReport], facts: Facts) -> dict[BufferReport, tuple[str, str]]:
    temporaries = [each for each in buffers if each.is_temporary]
    names = {each: (f"temporary {at}", "scratch") for at, each in enumerate(temporaries, 1)}
    for buffer in set(buffers) - set(temporaries):
        name, kind = facts.outline.parameters[buffer.number]
        is_long = len(name) > MAX_LABEL_LENGTH
        names[buffer] = (f"…{name[1 - MAX_LABEL_LENGTH :]}" if is_long else name), kind
    return names


def _label(svg: Element, text: str, x: float, y: float, **attributes: object) -> None:
    add(svg, "text", text, x=x, y=y, dominant_baseline="central", **attributes)


def _draw_kernel(
    svg: Element, number: int, kernel: KernelReport, x: float, bottom: int, threads: int
) -> None:
    group, width = add(svg, "g"), _COLUMN - _RADIUS
    places = ", ".join(map(place_text, sorted(set(kernel.lines))))
    add(group, "title", f"{places}: {kernel_text(kernel, threads)}")
    add(group, "rect", x=x - width / 2, y=0, width=width, height=bottom, rx=_RADIUS, opacity=0.08)
    _label(group, str(number), x, _ROW / 2, text_anchor="middle", font_weight="bold")


def _draw_uses(svg: Element, uses: list[tuple[float, bool, bool]], y: float, colour: str) -> None:
    """A line joins the uses, for as long as the buffer is needed."""
    for (start, *_), (end, *_) in itertools.pairwise(uses):
        ends = {"x1": start + _RADIUS, "x2": end - _RADIUS, "y1": y, "y2": y}
        add(svg, "line", stroke=colour, stroke_width=2, **ends)
    for x, is_read, is_written in uses:
        _draw_mark(svg, x, y, colour, is_read, is_written)


def _draw_mark(
    svg: Element, x: float, y: float, colour: str, is_read: bool, is_written: bool
) -> None:
    add(svg, "circle", cx=x, cy=y, r=_RADIUS, fill="none", stroke=colour, stroke_width=2)
    if is_written:
        add(svg, "circle", cx=x, cy=y, r=_RADIUS / 2 if is_read else _RADIUS, fill=colour)


def _draw_legend(svg: Element, y: float) -> None:
    x = _RADIUS + 1.0
    for name, *use in (("read", True, False), ("written", False, True), ("both", True, True)):
        _draw_mark(svg, x, y, "currentColor", *use)
        _label(svg, name, x + 2 * _RADIUS, y)
        x += _CHARACTER * len(name) + 5 * _RADIUS
    for kind, colour in COLOURS.items():
        _label(svg, kind, x, y, fill=colour, font_weight="bold")
        x += _CHARACTER * (len(kind) + 1)
