"""Strings are constants until run-time code reads their characters."""

import itertools

import numpy as np
import pytest
from oracle import assert_same, check

from ngjit import UnsupportedError, ngjit

DNA, OTHER = "GATTACAGATTACAGGATCC", "GCATGCTACGTTAGCATTGCA"
SCORES = {a: {b: 2 if a == b else -1 for b in "ACGT"} for a in "ACGT"}
CODONS = {"".join(x): "KNTRS*"[at % 6] for at, x in enumerate(itertools.product("ACGT", repeat=3))}


def test_one_program_aligns_all_pairs_and_an_option_stays_a_constant():
    @ngjit
    def align(a, b, mode):
        a, best = a.upper(), np.zeros((len(a) + 1, len(b) + 1), int)
        for i, j in itertools.product(range(len(a)), range(len(b))):
            gap = max(best[i, j + 1], best[i + 1, j]) - 1
            best[i + 1, j + 1] = max(best[i, j] + SCORES[a[i]][b[j]], gap)
        i, j, top, bottom = len(a), len(b), "", []
        while i and j:
            has_gap = best[i, j] == best[i - 1, j] - 1
            top, i = a[i - 1] + top, i - 1
            bottom.append("-" if has_gap else b[j - 1])
            j -= not has_gap
        return getattr(best, mode)(), top, "".join(reversed(bottom))

    for pair in ("gattaca", "GCAT"), (DNA, OTHER), (OTHER * 3, "TT"):
        assert_same(align(*pair, "max"), align.py_func(*pair, "max"))
    assert align.cache_info().misses == 1
    with pytest.raises(KeyError, match=r"^'N'$"):
        align("ACGT", "ACN", "max")


def test_characters_slices_and_searches():
    def f(text, data, k):
        total, last = 0, ""
        for c in text:
            total += int(c) if c.isdigit() else c.lower() in "aeiouß" or c > last
            last = c
        part, c = text[k[0] :], text[-k[0]]
        found = part.find(c), part.count("l"), part.endswith(c), part < text[::-1], c in ("a", "b")
        return total, last, found, chr(ord(c) + 1), data[k[1]], data[: k[1]] + b"!", "xyz"[k[0]]

    check(f, "Héllo 42 \U0001f600 \ud800 STRAẞE", b"\xff\x00abc", np.array([2, 1]))
    check(lambda text, k: text[k[0]], "abc", np.array([3]), raises=IndexError)


def test_strings_are_keys_with_pythons_own_hash():
    def f(dna, text):
        counts, protein = {}, []
        for at in range(0, len(dna) - 2, 3):
            codon = dna[at : at + 3]
            counts[codon] = counts.get(codon, 0) + 1
            protein.append(CODONS[codon])
        return counts, protein, list({c for c in text})  # noqa: C416

    check(f, DNA, "abé€\U0001f600ba")


def test_items_of_an_array_of_strings():
    def f(people, name, k):
        first = people[k[0]]["name"]
        people[k[0]] = name[k[0] :], len(first)
        return first, people[0].item()

    people = np.array([("Bob", 3), ("Al", 9)], [("name", "U4"), ("age", "i4")])
    check(f, people, "Dominique", np.array([1]))


def test_a_generator_that_is_joined_is_not_unrolled():
    @ngjit
    def complement(dna):
        return "".join({"A": "T", "C": "G", "G": "C", "T": "A"}[c] for c in reversed(dna))

    assert [complement(each) for each in (DNA, OTHER)] == [*map(complement.py_func, (DNA, OTHER))]
    assert complement.cache_info().misses == 1


def test_an_exception_shows_the_character():
    @ngjit
    def validate(dna):
        for at, c in enumerate(dna):
            if c not in "ACGT":
                raise ValueError(f"{c!r} at {at}")

    with pytest.raises(ValueError, match="'N' at 2"):
        validate("ACNT")


def test_other_uses_make_the_arguments_constants_again():
    def f(x, order):
        for axis in order:
            x = x + getattr(np, {"s": "sin", "c": "cos"}[axis])(x) * len(axis.title())
        return x

    check(f, np.zeros(2), "sc", ulps=4)
    with pytest.raises(UnsupportedError, match="a string must be known"):
        ngjit(lambda text, k: text[k[0]].title())("abc", np.array([1]))
