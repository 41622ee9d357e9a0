"""Writing down a `Direct` host call for `ngjit.runtime.native.direct` to read."""

from __future__ import annotations

from collections.abc import Sequence

from ngjit.contract import direct as described
from ngjit.runtime.guards.writer import Keeper
from ngjit.runtime.native import direct, foreign

_SCALAR_KINDS = {bool: direct.BOOL, int: direct.INT, float: direct.FLOAT, complex: direct.COMPLEX}
_CONTAINERS: dict[type, int] = {tuple: direct.TUPLE, list: direct.LIST, dict: direct.DICT}


def _fields(part: described.Given | described.Taken, keeper: Keeper) -> dict[str, int]:
    match part:
        case described.Held():
            return {"kind": direct.HELD, "object": keeper.address(part.value)}
        case described.InWord():
            return {"kind": direct.IN_WORD, "slot": part.slot}
        case described.Returned():
            return {"kind": direct.RETURNED, "slot": part.position}
        case described.Gathered():
            own = {"kind": _CONTAINERS[part.type], "dtype": keeper.address(part.type)}
            return own | {"object": _table(part.items, keeper), "ndim": len(part.items)}
        case described.Kept():
            return {"kind": direct.KEPT, "slot": part.slot, "object": keeper.address(part.type)}
        case described.Within():
            own = {"kind": direct.WITHIN, "ndim": part.ndim, "found": part.found}
            own |= {"extents_slot": part.extents_slot, "object": part.position, "unit": part.unit}
        case described.Boxed():
            kind = _SCALAR_KINDS.get(part.type, direct.NUMPY_SCALAR)
            own = {"kind": kind, "object": keeper.address(part.type)}
        case described.Viewed():
            kind = direct.COPIED if part.is_copied else direct.VIEWED
            flags = foreign.ARRAY_WRITEABLE * part.is_written
            own = {"kind": kind, "ndim": part.ndim, "flags": flags}
        case described.InCell():
            own = {"kind": direct.IN_CELL, "ndim": part.ndim, "found": part.found}
            own["extents_slot"] = part.extents_slot
    size = 0 if part.dtype is None else part.dtype.itemsize
    return own | {"slot": part.slot, "dtype": keeper.address(part.dtype), "item_bytes": size}


def _table(parts: Sequence[described.Given | described.Taken], keeper: Keeper, **more: int) -> int:
    return keeper.data(b"".join(direct.Part.pack(**_fields(x, keeper), **more) for x in parts))


def packed_plan(call: described.Direct, keeper: Keeper) -> bytes:
    has_copies = any(isinstance(x, described.Viewed) and x.is_copied for x in call.arguments)
    return direct.Plan.pack(
        function=keeper.address(call.function),
        arguments=_table(call.arguments, keeper),
        argument_count=len(call.arguments),
        positional=len(call.arguments) - len(call.keywords),
        keywords=keeper.address(call.keywords) if call.keywords else 0,
        results=_table(call.results or (), keeper, is_exclusive=has_copies),
        result_count=-1 if call.results is None else len(call.results),
        tuple_type=keeper.address(call.tuple_type) if call.tuple_type else 0,
        take=keeper.address(call.take),
        on_error=keeper.address(call.on_error),
    )
