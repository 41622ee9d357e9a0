"""The subject of a `match` that Python itself runs, and whose patterns ask no stand-in."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from ngjit.frontend.outside.exact_values import own_attributes
from ngjit.frontend.outside.inputs import current_inputs
from ngjit.frontend.outside.proxies import real_of
from ngjit.frontend.recording.graph import is_tracing
from ngjit.frontend.source.patterns import Path
from ngjit.frontend.values.scalar import TracedScalar
from ngjit.frontend.values.traced import Traced
from ngjit.frontend.values.variant import Variant, arms_of, narrowed, needs_one_type


def match_subject(subject: Any, typed: Sequence[Path], flags: Sequence[Path]) -> Any:
    """Patterns test the types of the parts at `typed`, and those at `flags` for a bool."""
    subject = narrowed(subject)
    if not is_tracing():
        return subject
    for part in (part for path in typed for part in _parts_at(subject, path)):
        if type(part) is Variant:
            raise needs_one_type(arms_of(part))
    for part in (part for path in flags for part in _parts_at(subject, path)):
        if isinstance(part, TracedScalar) and part.real_type is bool:
            part.constant("A bool in the subject of this `match`")
    return subject


def _parts_at(value: Any, path: Path) -> Iterator[Any]:
    if not path:
        yield value
        return
    step, rest = path[0], path[1:]
    parts = _parts(value)
    for part in parts.values() if step is None else [parts[step]] if step in parts else []:
        yield from _parts_at(part, rest)


def _parts(value: Any) -> dict[Any, Any]:
    if isinstance(value, Traced | Variant):
        return {}
    if isinstance(value, tuple | list):
        return dict(enumerate(value)) | dict(
            zip(getattr(value, "_fields", ()), value, strict=False)
        )
    if isinstance(value, dict):
        return value
    real, writes = real_of(value), current_inputs().writes.values()
    return own_attributes(real) | {place.name: new for place, new in writes if place.owner is real}
