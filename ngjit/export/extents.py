"""The shapes in a header, as formulas in the parameters that give varying sizes."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping
from typing import Any

from ngjit.export.interface import Parameter
from ngjit.ir.linear import Apply, Index, Linear, constant_part, terms_of

_SPELLINGS = {
    "muli": "{} * {}",
    "floordivsi": "floor(({}) / ({}))",
    "minsi": "min({}, {})",
    "maxsi": "max({}, {})",
    "shrsi": "(({}) >> {})",
}


def with_named_sizes(parameters: list[Parameter]) -> list[Parameter]:
    names = {each.position: each.name for each in parameters}
    return [
        dataclasses.replace(
            each, shape=tuple(_text(n, names) if isinstance(n, Linear) else n for n in each.shape)
        )
        for each in parameters
    ]


def _text(index: Index, names: Mapping[int, str]) -> str:
    def of_atom(key: Any) -> str:
        if not isinstance(key, Apply):
            return names[key.arg_number]
        return _SPELLINGS[key.name].format(_text(key.left, names), _text(key.right, names))

    terms = [
        {1: "", -1: "-"}.get(factor, f"{factor} * ") + of_atom(key)
        for key, factor in terms_of(index).items()
    ]
    terms += [str(constant_part(index))] if constant_part(index) or not terms else []
    return " + ".join(terms).replace("+ -", "- ")
