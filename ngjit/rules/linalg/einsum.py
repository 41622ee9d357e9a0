"""`np.einsum`, as diagonals, sums and a chain of two-operand contractions."""

from __future__ import annotations

import operator
import string
import sys
from collections import Counter
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import numpy as np

from ngjit.frontend.recording.registry import rule
from ngjit.frontend.values.array import TracedArray
from ngjit.frontend.values.operands import as_array
from ngjit.frontend.values.primitives import Value, copy_of
from ngjit.frontend.values.shapes import broadcast_shape, require_equal, stretched
from ngjit.ir.index import upper_bound
from ngjit.ir.linear import Index
from ngjit.ir.types import FLOAT32, DType, is_half
from ngjit.rules.common.layout import step_order
from ngjit.rules.common.promotion import converted
from ngjit.rules.common.reducing import give
from ngjit.rules.linalg.contraction import contract
from ngjit.rules.reductions.ufunc_reduce import reduce

# A letter, or for an axis under "..." its position from the right, as a negative number.
Label = str | int
_LETTERS = string.ascii_uppercase + string.ascii_lowercase  # the sublist form counts in this order
# Searching every order of contraction takes factorial time; this many operands take milliseconds.
MAX_OPERANDS_SEARCHED = 5
ASSUMED_EXTENT = 1024  # what the search takes for a run-time extent that has no smaller bound


class Term(NamedTuple):
    array: TracedArray
    labels: list[Label]

    def axes(self, labels: Sequence[Label]) -> list[int]:
        return [self.labels.index(label) for label in labels]

    def arranged(self, labels: Sequence[Label]) -> Term:
        """A view with these axes in this order, at position 0 of any others."""
        return Term(self.array.transposed(self.axes(labels)), list(labels))


@rule(np.einsum)
def einsum(*arguments: Any, out: Any = None, **options: Any) -> Value:
    subscripts, operands = _as_text(arguments)
    arrays = [as_array(operand) for operand in operands]
    # On miniatures, NumPy shows its errors, the dtype, the memory order, and if it gives a view.
    models = [_miniature(array) for array in arrays]
    out_model = None if out is None else _miniature(out)
    model = np.einsum(subscripts, *models, out=out_model, **options)
    inputs, output = _parse(subscripts, [array.ndim for array in arrays])
    terms = [_diagonal(array, labels) for array, labels in zip(arrays, inputs, strict=True)]
    if np.may_share_memory(model, models[0]):
        return terms[0].arranged(output).array
    dtype = model.dtype
    if out is not None:
        dtype = np.dtype(options.get("dtype") or np.result_type(*models, out.dtype))
    layout = [output[axis] for axis in np.argsort(np.negative(model.strides), kind="stable")]
    result = _evaluate(_broadcast(terms), output, layout, dtype)
    if out is None:
        return result if isinstance(model, np.ndarray) else give(result)
    return give(result, out)


def _as_text(arguments: Sequence[Any]) -> tuple[str, Sequence[Any]]:
    """The subscripts and the operands, from either form of the call."""
    if isinstance(arguments[0], str):
        return arguments[0], arguments[1:]

    def letter(item: Any) -> str:
        if item is Ellipsis:
            return "..."
        if not 0 <= operator.index(item) < len(_LETTERS):
            raise ValueError(f"subscript is not within the valid range [0, {len(_LETTERS)})")
        return _LETTERS[item]

    subscripts = ",".join("".join(map(letter, sublist)) for sublist in arguments[1::2])
    if len(arguments) % 2:
        return f"{subscripts}->{''.join(map(letter, arguments[-1]))}", arguments[:-1:2]
    return subscripts, arguments[::2]


def _miniature(array: TracedArray) -> np.ndarray[Any, Any]:
    """Zeros of this dtype and memory order, with no axis longer than two."""
    order = step_order(array)
    shape = [1 if extent == 1 else 2 for extent in array.extents]
    stored = [shape[axis] if array.steps[axis] != 0 else 1 for axis in order]
    model = np.zeros(stored, array.dtype).transpose(np.argsort(order))
    return model if list(model.shape) == shape else np.broadcast_to(model, shape)


def _parse(subscripts: str, ranks: Sequence[int]) -> tuple[list[list[Label]], list[Label]]:
    """The labels of each operand and of the result, from subscripts that NumPy has accepted."""

    def labels(text: str, unnamed: int) -> list[Label]:
        before, dots, after = text.partition("...")
        return [*before, *range(-unnamed if dots else 0, 0), *after]

    left, arrow, right = subscripts.replace(" ", "").partition("->")
    texts = left.split(",")
    unnamed = [rank - len(text.replace(".", "")) for text, rank in zip(texts, ranks, strict=True)]
    if not arrow:
        uses = Counter(filter(str.isalpha, left))
        right = "..." + "".join(sorted(letter for letter in uses if uses[letter] == 1))
    return list(map(labels, texts, unnamed)), labels(right, max(unnamed))


def _diagonal(array: TracedArray, labels: Sequence[Label]) -> Term:
    """The view in which each repeated label is one axis."""

    def error(first: int, second: int) -> ValueError:
        return ValueError(f"dimensions for a repeated index don't match ({first} != {second})")

    extents: dict[Label, Index] = {}
    steps: dict[Label, Index] = {}
    for label, extent, step in zip(labels, array.extents, array.steps, strict=True):
        extents[label] = require_equal(extents.get(label, extent), extent, error)
        steps[label] = steps.get(label, 0) + step
    return Term(array.restrided(extents=extents.values(), steps=steps.values()), list(extents))


def _broadcast(terms: Sequence[Term]) -> list[Term]:
    """Terms that agree on each label's extent. An axis that would be stretched is left out."""
    extents: dict[Label, Index] = {}
    for array, labels in terms:
        for label, extent in zip(labels, array.extents, strict=True):
            (extents[label],) = broadcast_shape([extents.get(label, 1)], [extent])

    def fitted(term: Term) -> Term:
        own = dict(zip(term.labels, term.array.extents, strict=True))
        array, labels = term.arranged([at for at in own if own[at] != 1 or extents[at] == 1])
        return Term(stretched(array, [extents[label] for label in labels]), labels)

    return [fitted(term) for term in terms]


def _evaluate(
    terms: list[Term], output: list[Label], layout: list[Label], dtype: DType
) -> TracedArray:
    """A new array with the axes `output`, which lie in memory as in `layout`."""
    terms = [Term(converted(array, dtype), labels) for array, labels in terms]
    if is_half(dtype):
        return copy_of(_evaluate(terms, output, layout, FLOAT32), dtype)
    if len(terms) == 1:
        total = _summed_alone(terms[0], output).arranged(output).array
        return copy_of(total, order=[output.index(label) for label in layout])
    for chosen in _path(terms, output):
        product, *factors = (terms.pop(position) for position in sorted(chosen, reverse=True))
        while factors:
            factor = factors.pop()
            needed = set(output).union(*(term.labels for term in terms + factors))
            product = _multiplied(factor, product, needed, None if terms or factors else layout)
        terms.append(product)
    return terms[0].arranged(output).array


def _path(terms: Sequence[Term], output: Sequence[Label]) -> list[tuple[int, ...]]:
    """Which terms to contract at each step; their product goes to the end of the list."""
    if len(terms) == 2:
        return [(0, 1)]
    known = list(dict.fromkeys(label for term in terms for label in term.labels))
    arguments: list[Any] = []
    for array, labels in terms:
        shape = [
            extent if isinstance(extent, int) else min(upper_bound(extent), ASSUMED_EXTENT)
            for extent in array.extents
        ]
        arguments += [np.broadcast_to(0, shape), [known.index(label) for label in labels]]
    search = "optimal" if len(terms) <= MAX_OPERANDS_SEARCHED else "greedy"
    result = [known.index(label) for label in output]
    return np.einsum_path(*arguments, result, optimize=(search, sys.maxsize))[0][1:]


def _summed_alone(term: Term, needed: Collection[Label]) -> Term:
    """The term without the labels that nothing else has."""
    axes = tuple(term.axes([label for label in term.labels if label not in needed]))
    if not axes:
        return term
    total = reduce(np.add, term.array, axes, term.array.dtype, out=...)
    return Term(as_array(total), [label for label in term.labels if label in needed])


def _multiplied(left: Term, right: Term, needed: set[Label], layout: list[Label] | None) -> Term:
    left = _summed_alone(left, needed.union(right.labels))
    right = _summed_alone(right, needed.union(left.labels))
    shared = [label for label in left.labels if label in right.labels]
    batch = [label for label in shared if label in needed]
    summed = [label for label in shared if label not in needed]
    left, right = (
        term.arranged(batch + [label for label in term.labels if label not in batch])
        for term in (left, right)
    )
    labels = batch + [label for label in left.labels + right.labels if label not in shared]
    order = None if layout is None else [labels.index(label) for label in layout]
    axes = (left.axes(summed), right.axes(summed))
    return Term(
        contract(left.array, right.array, axes, left.array.dtype, len(batch), order), labels
    )
