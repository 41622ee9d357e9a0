"""Rewrite the IR listings of the manual from what the compiler emits today.

A listing is the `mlir` block after a comment such as one of these, whose names are those of the
page's own Python blocks:

    <!-- softmax(x) after fuse -->
    <!-- softmax(x) after affine: the first affine.for in @kernel_1 -->
"""

from __future__ import annotations

import dataclasses
import functools
import re
import runpy
import tempfile
import textwrap
from pathlib import Path
from typing import Any

from ngjit.frontend.recording.history import History
from ngjit.ir.context import ir_session
from ngjit.options import Options
from ngjit.passes.pipeline import run_pipeline
from ngjit.rules import trace_call
from ngjit.target import named_target

DOCS = Path(__file__).parent.parent / "docs"
PAGES = [DOCS / "architecture.md", DOCS / "loop-passes.md"]
# A named target has the host's caches, and tile sizes follow from those.
TARGET = dataclasses.replace(named_target("avx2"), l1_bytes=32 << 10, l2_bytes=512 << 10)

LISTING = re.compile(
    r"(?P<head><!-- (?P<function>\w+)\((?P<arguments>.*)\) after (?P<stage>\w+)"
    r"(?:: the first (?P<op>\S+) in (?P<symbol>@\w+))? -->\n```mlir\n)(?s:.*?)^```$",
    re.MULTILINE,
)
VALUE = re.compile(r"%[\w-]+")
CONSTANT = re.compile(r"(%\S+) = arith\.constant (\S+)")
CAST = re.compile(r"(%\S+) = (?:arith\.index_cast|memref\.reinterpret_cast) (%\S+)")
PURE = re.compile(r"\s*(%\S+) = arith\.")
# What goes from each line that stays, in this order.
NOISE = [
    (r" : \(.*\) -> .*$", ""),  # the type of an operation in generic form
    (r" : memref<[^()]*>\)", ")"),  # the types of `ins` and `outs`
    (r"(?<!alloc\(\)) : (memref<[^ ]*>, )?(?=vector<)", " : "),
    (r"(?<!alloc\(\)) +: (memref<\S*>|index|[if]\d+)(, [if]\d+)*(?=( \{)?$)", ""),
    (r"(?<=\d) : i64(?=[,}])", ""),
    (r"(%[\w-]+): [if]\d+(?=.*\):$)", r"\1"),  # the types of a block's arguments
    (r" attrs =  \{ng\.kernel = \d+\}", ""),
    (r"\{indexing_maps = \[[^]]*\], iterator_types = (\[[^]]*\])\}", r"\1"),
    (r'"(ng\.\w+|parallel|reduction)"', r"\1"),
]


def excerpt(text: str, op: str | None, symbol: str | None) -> list[str]:
    """The lines of the main function, or those of the first such operation in a function."""
    start = re.search(rf"func\.func (private )?{symbol or '@main'}\(", text)
    assert start, f"there is no function {symbol}"
    lines = text[text.rfind("\n", 0, start.start()) + 1 :].splitlines()
    first = next(at for at, line in enumerate(lines) if (op or "func.func") in line)
    margin = lines[first].removesuffix(lines[first].lstrip())
    closers = (
        at for at in range(first, len(lines)) if re.match(margin + r"\}.*(?<!\{)$", lines[at])
    )
    return lines[first : next(closers) + 1]


def without_constants_and_casts(lines: list[str]) -> list[str]:
    """A constant is written where it is used, and a cast is named after its source."""
    names: dict[str, str] = {}
    kept = []
    for line in lines:
        if found := CONSTANT.search(line) or CAST.search(line):
            names[found[1]] = names.get(found[2], found[2])
            continue
        if " = " in line:  # sibling regions reuse names
            for name in VALUE.findall(line.partition(" = ")[0]):
                names.pop(name, None)
        kept.append(VALUE.sub(lambda use: names.get(use[0], use[0]), line))
    return kept


def without_unused(lines: list[str]) -> list[str]:
    """Drop the arithmetic that served only the lines that have gone."""
    used: set[str] = set()
    kept = []
    for line in reversed(lines):
        if (found := PURE.match(line)) and found[1] not in used:
            continue
        used |= set(VALUE.findall(line))
        used -= {found[1]} if found else set()
        kept.append(line)
    return kept[::-1]


def shortened(lines: list[str]) -> str:
    lines = [line for line in lines if "memref.prefetch" not in line]
    text = "\n".join(without_unused(without_constants_and_casts(lines)))
    for pattern, replacement in NOISE:
        text = re.sub(pattern, replacement, text, flags=re.MULTILINE)
    return textwrap.dedent(text)


def stages_of(names: dict[str, Any], function: str, arguments: str) -> dict[str, str]:
    args = tuple(names[each] for each in arguments.split(", "))
    with ir_session():
        module = trace_call(names[function].py_func, args, {}, History()).module
        return run_pipeline(module, Options(), TARGET, keep_ir=True).stages


def regenerated(page: str) -> str:
    blocks = re.findall(r"^```python\n(.*?)^```$", page, re.MULTILINE | re.DOTALL)
    with tempfile.TemporaryDirectory() as folder:  # compiling a loop needs its source in a file
        script = Path(folder, "page.py")
        script.write_text("\n".join(blocks), encoding="utf-8")
        stages = functools.cache(functools.partial(stages_of, runpy.run_path(str(script))))

        def listing(found: re.Match[str]) -> str:
            text = stages(found["function"], found["arguments"])[found["stage"]]
            return f"{found['head']}{shortened(excerpt(text, found['op'], found['symbol']))}\n```"

        return LISTING.sub(listing, page)


if __name__ == "__main__":
    for path in PAGES:
        path.write_text(regenerated(path.read_text(encoding="utf-8")), encoding="utf-8")
