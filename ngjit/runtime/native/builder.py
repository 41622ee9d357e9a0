"""A little systems language that writes LLVM IR, and in which every value is a 64-bit word.

    @native
    def total(items: Word, count: Word) -> Word:
        result = Variable(0)
        for index in count_up(count):
            result.value += items[index]
        return result.value

Pointers are words too, and C's narrower integer arguments travel in the low end of a register.
It writes text, since `llvmlite.ir` would add a fifth to the time that ngjit takes to start.
"""

from __future__ import annotations

import itertools
import struct
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, ClassVar, Self, TypeAlias

WORD_BYTES = 8
WORD, INT, BYTE, DOUBLE, VOID, POINTER = "i64", "i32", "i8", "double", "void", "ptr"

Operand: TypeAlias = "Word | Struct | Symbol | int"


class Module:
    """The functions given, and all that they use. LLVM may optimise only the hot ones."""

    def __init__(
        self, functions: Iterable[Native], triple: str, hot: Collection[Native] = ()
    ) -> None:
        self.triple, self.hot = triple, hot
        self.texts: dict[str, str] = {}  # of each symbol's definition or declaration
        for function in functions:
            function.within(self)

    def __str__(self) -> str:
        return "\n".join(self.texts.values())


class _Function:
    """The one that is being written."""

    def __init__(self, module: Module, returns: str) -> None:
        self.module, self.returns, self.numbers = module, returns, itertools.count()
        self.rooms: list[str] = []  # on the stack. They come first, so that each is made once.
        self.lines: list[str] = []


_function: ContextVar[_Function] = ContextVar("function")


def _do(instruction: str) -> None:
    _function.get().lines.append(instruction)


def _new_name() -> str:
    return f"v{next(_function.get().numbers)}"


def _compute(instruction: str) -> str:
    name = f"%{_new_name()}"
    _do(f"{name} = {instruction}")
    return name


def _value(operand: Operand) -> str:
    if isinstance(operand, int):
        return str(int(operand))
    return (operand if isinstance(operand, Word) else operand.address).value


def _typed(operand: Operand, type_: str = WORD) -> str:
    """A word as an instruction's operand of some type."""
    word = f"{WORD} {_value(operand)}"
    conversion = {INT: "trunc", DOUBLE: "bitcast", POINTER: "inttoptr"}.get(type_)
    return f"{type_} {_compute(f'{conversion} {word} to {type_}')}" if conversion else word


def _to_word(value: str, type_: str) -> Word:
    conversion = {INT: "sext", BYTE: "sext", DOUBLE: "bitcast", POINTER: "ptrtoint"}.get(type_)
    return Word(_compute(f"{conversion} {type_} {value} to {WORD}") if conversion else value)


def _call(callee: str, arguments: Iterable[str], returns: str) -> Word:
    instruction = f"call {returns} {callee}({', '.join(arguments)})"
    if returns == VOID:
        _do(instruction)
        return Word("0")
    return _to_word(_compute(instruction), returns)


def _declared(name: str, takes: Iterable[str], returns: str) -> str:
    declaration = f"declare {returns} @{name}({', '.join(takes)})"
    _function.get().module.texts.setdefault(name, declaration)
    return f"@{name}"


def _arithmetic(instruction: str) -> Callable[[Word, Operand], Word]:
    return lambda left, right: Word(_compute(f"{instruction} {_typed(left)}, {_value(right)}"))


def _comparison(kind: str) -> Callable[[Word, Any], Condition]:
    return lambda left, right: Condition(_compute(f"icmp {kind} {_typed(left)}, {_value(right)}"))


class Condition:
    """A truth value. `&` and `|` evaluate both sides."""

    def __init__(self, value: str) -> None:
        self.value = value

    def __and__(self, other: Condition) -> Condition:
        return Condition(_compute(f"and i1 {self.value}, {other.value}"))

    def __or__(self, other: Condition) -> Condition:
        return Condition(_compute(f"or i1 {self.value}, {other.value}"))

    def __invert__(self) -> Condition:
        return Condition(_compute(f"xor i1 {self.value}, true"))

    def choose(self, if_true: Operand, if_false: Operand) -> Word:
        return Word(_compute(f"select i1 {self.value}, {_typed(if_true)}, {_typed(if_false)}"))


class Word:
    """A signed integer or an address. Indexing reads and writes the words at that address."""

    def __init__(self, value: str) -> None:
        self.value = value

    __add__, __sub__, __mul__ = map(_arithmetic, ("add", "sub", "mul"))
    __floordiv__, __mod__ = map(_arithmetic, ("udiv", "urem"))  # of non-negative words
    __and__, __or__, __rshift__ = map(_arithmetic, ("and", "or", "ashr"))
    __eq__, __ne__ = _comparison("eq"), _comparison("ne")  # type: ignore[assignment]
    __lt__, __le__, __gt__, __ge__ = map(_comparison, ("slt", "sle", "sgt", "sge"))

    def at(self, index: Word | int) -> Word:
        """The address of a word of the array that starts here."""
        return self if isinstance(index, int) and index == 0 else self + index * WORD_BYTES

    def _pointer(self, index: Word | int = 0) -> str:
        first = _typed(self, POINTER)
        if isinstance(index, int) and index == 0:
            return first
        return f"{POINTER} {_compute(f'getelementptr {WORD}, {first}, {_typed(index)}')}"

    def __getitem__(self, index: Word | int) -> Word:
        return Word(_compute(f"load {WORD}, {self._pointer(index)}"))

    def __setitem__(self, index: Word | int, item: Operand) -> None:
        _do(f"store {_typed(item)}, {self._pointer(index)}")

    def load_int(self) -> Word:
        return _to_word(_compute(f"load {INT}, {self._pointer()}"), INT)

    def store_int(self, new: Operand) -> None:
        _do(f"store {_typed(new, INT)}, {self._pointer()}")

    def load_atomic(self) -> Word:
        return Word(_compute(f"load atomic {WORD}, {self._pointer()} seq_cst, align {WORD_BYTES}"))

    def publish(self, new: Operand) -> None:
        """Store a word so that whoever reads it sees the earlier stores too. This never waits."""
        _do(f"store atomic {_typed(new)}, {self._pointer()} release, align {WORD_BYTES}")

    def update_atomic(self, operation: str, operand: Operand) -> Word:
        """Apply LLVM's `add`, `sub`, `min` or `xchg` to the word here, and give its old value."""
        return Word(_compute(f"atomicrmw {operation} {self._pointer()}, {_typed(operand)} seq_cst"))

    def replace_atomic(self, expected: Operand, new: Operand) -> Condition:
        """Store `new` if the word here is still `expected`, and say whether it was."""
        operands = f"{self._pointer()}, {_typed(expected)}, {_typed(new)}"
        pair = _compute(f"cmpxchg {operands} seq_cst seq_cst")
        return Condition(_compute(f"extractvalue {{{WORD}, i1}} {pair}, 1"))

    def call(self, *arguments: Operand, returns: str = WORD) -> Word:
        """Call the function at this address."""
        callee = _compute(f"inttoptr {_typed(self)} to {POINTER}")
        return _call(callee, map(_typed, arguments), returns)


def minimum(left: Word, right: Operand) -> Word:
    return (left < right).choose(left, right)


# Memory.


def _room(words: int) -> str:
    name = f"%{_new_name()}"
    _function.get().rooms.append(f"{name} = alloca {WORD}, {_typed(words)}")
    return name


def stack(words: Word | int) -> Word:
    """Room that lasts until the function returns."""
    room = _room(words) if isinstance(words, int) else _compute(f"alloca {WORD}, {_typed(words)}")
    return _to_word(room, POINTER)


class Variable:
    """A word that changes, in a loop or under a condition."""

    def __init__(self, initial: Operand) -> None:
        self._room = f"{POINTER} {_room(1)}"
        self.value = initial

    @property
    def value(self) -> Word:
        return Word(_compute(f"load {WORD}, {self._room}"))

    @value.setter
    def value(self, new: Operand) -> None:
        _do(f"store {_typed(new)}, {self._room}")


class Field:
    """One word of a `Struct`."""

    def __init__(self, words: int = 1) -> None:
        self.words = words

    def __set_name__(self, owner: type[Struct], name: str) -> None:
        self.index = owner.words
        owner.words += self.words

    def __get__(self, instance: Struct, owner: type) -> Word:
        return instance.address[self.index]

    def __set__(self, instance: Struct, new: Operand) -> None:
        instance.address[self.index] = new


class Inline(Field):
    """Words that lie inside a `Struct`: reading the field gives their address."""

    def __get__(self, instance: Struct, owner: type) -> Word:
        return instance.address.at(self.index)


class Struct:
    """A view of the words at an address. Subclasses list their `Field`s in order."""

    words: ClassVar[int] = 0

    def __init__(self, address: Word) -> None:
        self.address = address

    @classmethod
    def on_stack(cls) -> Self:
        return cls(stack(cls.words))

    @classmethod
    def pack(cls, **values: int) -> bytes:
        """The struct as Python builds it for native code to read. Other fields are zero."""
        words = [0] * cls.words
        for name, value in values.items():
            words[vars(cls)[name].index] = value
        return pack_words(words)


def pack_words(words: Iterable[int]) -> bytes:
    listed = list(words)
    return struct.pack(f"{len(listed)}q", *listed)


# Control flow.


def _start_block(label: str) -> None:
    """The block before it runs on into it, unless that has left already."""
    lines = _function.get().lines
    if not lines or not lines[-1].startswith(("ret ", "br ")):
        _do(f"br label %{label}")
    _do(f"{label}:")


@contextmanager
def when(condition: Condition) -> Iterator[None]:
    body, after = _new_name(), _new_name()
    _do(f"br i1 {condition.value}, label %{body}, label %{after}")
    _start_block(body)
    yield
    _start_block(after)


def leave(result: Operand = 0) -> None:
    """Return from the function, as the last statement under a `when`."""
    _do(f"ret {_typed(result, _function.get().returns)}")


def leave_if(condition: Condition, result: Operand = 0) -> None:
    with when(condition):
        leave(result)


@contextmanager
def repeat(condition: Callable[[], Condition] | None = None) -> Iterator[None]:
    """A `while` loop. With no condition, only `leave` ends it."""
    _start_block(head := _new_name())
    with when(condition() if condition else Condition("true")):
        yield
        _do(f"br label %{head}")


def count_up(stop: Operand, start: Operand = 0) -> Iterator[Word]:
    """A counted loop, for a `for` statement whose body is emitted once."""
    counter = Variable(start)
    with repeat(lambda: counter.value < stop):
        index = counter.value
        yield index
        counter.value = index + 1


def fence() -> None:
    """Let other threads see every earlier store before any later load is made."""
    _do("fence seq_cst")


# Instructions of one CPU.


def is_x86() -> bool:
    return _function.get().module.triple.startswith("x86")


def intrinsic(name: str, *operands: tuple[Operand, str], returns: str = VOID) -> Word:
    """Call one of LLVM's intrinsics, with each word converted to the type beside it."""
    callee = _declared(name, (type_ for _, type_ in operands), returns)
    return _call(callee, itertools.starmap(_typed, operands), returns)


# Symbols. Each enters the module when it is first used.


class Symbol:
    def __init__(self, name: str) -> None:
        self.name = name

    def _text(self, module: Module) -> str:
        raise NotImplementedError

    def within(self, module: Module) -> str:
        if self.name not in module.texts:
            module.texts[self.name] = ""  # for a function that refers to itself
            module.texts[self.name] = self._text(module)
        return f"@{self.name}"

    @property
    def address(self) -> Word:
        return _to_word(self.within(_function.get().module), POINTER)


class Imported(Symbol):
    """Data whose address the linker supplies."""

    def _text(self, module: Module) -> str:
        return f"@{self.name} = external global {WORD}"


class CFunction(Symbol):
    """A function of libc, CPython or NumPy. A double goes in and out as its bits."""

    def __init__(self, name: str, returns: str = WORD, takes: str = WORD) -> None:
        super().__init__(name)
        self.returns, self.takes = returns, takes

    def __call__(self, *arguments: Operand) -> Word:
        callee = _declared(self.name, [self.takes] * len(arguments), self.returns)
        return _call(callee, (_typed(each, self.takes) for each in arguments), self.returns)


class Native(Symbol):
    """A function of the runtime, from words to a word. Its body gets `Word`s."""

    def __init__(
        self, name: str, arity: int, body: Callable[..., Operand | None], returns: str = WORD
    ) -> None:
        super().__init__(name)
        self._arity, self._body, self._returns = arity, body, returns

    def _text(self, module: Module) -> str:
        function = _Function(module, self._returns)
        outer = _function.set(function)
        try:
            parameters = [Word(f"%{_new_name()}") for _ in range(self._arity)]
            result = self._body(*parameters)
            leave(0 if result is None else result)
        finally:
            _function.reset(outer)
        head = f"define {self._returns} @{self.name}({', '.join(map(_typed, parameters))})"
        marks = "{" if self in module.hot else "noinline optnone {"
        return "\n".join([head, marks, *function.rooms, *function.lines, "}"])

    def __call__(self, *arguments: Operand) -> Word:
        return _call(self.within(_function.get().module), map(_typed, arguments), self._returns)


def native(body: Callable[..., Operand | None]) -> Native:
    return Native(f"ngjit_{body.__name__}", body.__code__.co_argcount, body)


def native_double(body: Callable[..., Operand]) -> Native:
    """For C to call: the result is the bits of a double."""
    return Native(f"ngjit_{body.__name__}", body.__code__.co_argcount, body, DOUBLE)
