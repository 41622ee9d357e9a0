"""Items, attributes and globals that a loop or a branch rebinds, which it carries as variables."""

from __future__ import annotations

from typing import Any

from ngjit.frontend.control.variables import Variable
from ngjit.frontend.outside.inputs import current_inputs
from ngjit.frontend.outside.places import Place


class ItemSlot(Variable):
    """An item of a list or a dict, which may be the `__dict__` of an instance."""

    def __init__(self, container: Any, key: Any) -> None:
        self.name, self.container, self._key = str(key), container, key
        self._kind: Any = dict if isinstance(container, dict) else list

    @property
    def value(self) -> Any:
        return self._kind.__getitem__(self.container, self._key)

    @value.setter
    def value(self, value: Any) -> None:
        self._kind.__setitem__(self.container, self._key, value)

    @property
    def title(self) -> str:
        return f"The item {self._key!r} of a {self._kind.__name__}"


class PlaceSlot(Variable):
    """A global, a closure variable or an attribute of an outside object."""

    def __init__(self, place: Place, unwritten: Any) -> None:
        """While the value is `unwritten`, the place need not be written."""
        self.name, self._place, self._unwritten = place.name, place, unwritten

    @property
    def value(self) -> Any:
        return self._place.read() if self._place.is_written else self._unwritten

    @value.setter
    def value(self, value: Any) -> None:
        if value is self._unwritten:
            current_inputs().writes.pop(self._place.key, None)
        else:
            self._place.write(value)

    def mark_written(self) -> None:
        self._place.write(self.value)

    @property
    def title(self) -> str:
        return f"The outside value {self.name!r}"
