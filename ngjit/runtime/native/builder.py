"""A little systems language over `llvmlite.ir`, in which every value is a 64-bit word.

    @native
    def total(items: Word, count: Word) -> Word:
        result = Variable(0)
        for index in count_up(count):
            result.value += items[index]
        return result.value

Pointers are words too, and C's narrower integer arguments travel in the low end of a register.
"""

from __future__ import annotations

import struct
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, ClassVar, Self, TypeAlias

from llvmlite import ir

WORD_BYTES = 8
WORD, INT, BYTE, DOUBLE = ir.IntType(64), ir.IntType(32), ir.IntType(8), ir.DoubleType()
VOID, POINTER = ir.VoidType(), BYTE.as_pointer()
_ORDERING = "seq_cst"

_builder: ContextVar[ir.IRBuilder] = ContextVar("builder")
Operand: TypeAlias = "Word | Struct | Symbol | int"


def _value(operand: Operand) -> ir.Value:
    if isinstance(operand, int):
        return ir.Constant(WORD, int(operand))
    return (operand if isinstance(operand, Word) else operand.address).value


def _to_word(value: ir.Value) -> Word:
    if value.type is WORD:
        return Word(value)
    builder = _builder.get()
    return Word((builder.bitcast if value.type is DOUBLE else builder.sext)(value, WORD))


def _arithmetic(instruction: str) -> Callable[[Word, Operand], Word]:
    return lambda left, right: Word(getattr(_builder.get(), instruction)(left.value, _value(right)))


def _comparison(operator: str) -> Callable[[Word, Any], Condition]:
    return lambda left, right: Condition(
        _builder.get().icmp_signed(operator, left.value, _value(right))
    )


class Condition:
    """A truth value. `&` and `|` evaluate both sides."""

    def __init__(self, value: ir.Value) -> None:
        self.value = value

    def __and__(self, other: Condition) -> Condition:
        return Condition(_builder.get().and_(self.value, other.value))

    def __or__(self, other: Condition) -> Condition:
        return Condition(_builder.get().or_(self.value, other.value))

    def __invert__(self) -> Condition:
        return Condition(_builder.get().not_(self.value))

    def choose(self, if_true: Operand, if_false: Operand) -> Word:
        return Word(_builder.get().select(self.value, _value(if_true), _value(if_false)))


class Word:
    """A signed integer or an address. Indexing reads and writes the words at that address."""

    def __init__(self, value: ir.Value) -> None:
        self.value = value

    __add__, __sub__, __mul__ = _arithmetic("add"), _arithmetic("sub"), _arithmetic("mul")
    __floordiv__, __mod__ = _arithmetic("udiv"), _arithmetic("urem")  # of non-negative words
    __and__, __or__, __rshift__ = _arithmetic("and_"), _arithmetic("or_"), _arithmetic("ashr")
    __eq__, __ne__ = _comparison("=="), _comparison("!=")  # type: ignore[assignment]
    __lt__, __le__ = _comparison("<"), _comparison("<=")
    __gt__, __ge__ = _comparison(">"), _comparison(">=")

    def at(self, index: Word | int) -> Word:
        """The address of a word of the array that starts here."""
        return self if isinstance(index, int) and index == 0 else self + index * WORD_BYTES

    def _pointer(self, pointee: ir.Type = WORD) -> ir.Value:
        return _builder.get().inttoptr(self.value, pointee.as_pointer())

    def _element(self, index: Word | int) -> ir.Value:
        if isinstance(index, int) and index == 0:
            return self._pointer()
        return _builder.get().gep(self._pointer(), [_value(index)])

    def __getitem__(self, index: Word | int) -> Word:
        return Word(_builder.get().load(self._element(index)))

    def __setitem__(self, index: Word | int, item: Operand) -> None:
        _builder.get().store(_value(item), self._element(index))

    def load_int(self) -> Word:
        return _to_word(_builder.get().load(self._pointer(INT)))

    def store_int(self, new: Operand) -> None:
        builder = _builder.get()
        builder.store(builder.trunc(_value(new), INT), self._pointer(INT))

    def load_atomic(self) -> Word:
        return Word(_builder.get().load_atomic(self._pointer(), _ORDERING, WORD_BYTES))

    def publish(self, new: Operand) -> None:
        """Store a word so that whoever reads it sees the earlier stores too. This never waits."""
        _builder.get().store_atomic(_value(new), self._pointer(), "release", WORD_BYTES)

    def update_atomic(self, operation: str, operand: Operand) -> Word:
        """Apply LLVM's `add`, `sub`, `min` or `xchg` to the word here, and give its old value."""
        builder = _builder.get()
        return Word(builder.atomic_rmw(operation, self._pointer(), _value(operand), _ORDERING))

    def replace_atomic(self, expected: Operand, new: Operand) -> Condition:
        """Store `new` if the word here is still `expected`, and say whether it was."""
        builder = _builder.get()
        pair = builder.cmpxchg(self._pointer(), _value(expected), _value(new), _ORDERING)
        return Condition(builder.extract_value(pair, 1))

    def call(self, *arguments: Operand, returns: ir.Type = WORD) -> Word:
        """Call the function at this address."""
        callee = self._pointer(ir.FunctionType(returns, [WORD] * len(arguments)))
        return _to_word(_builder.get().call(callee, [_value(each) for each in arguments]))


def minimum(left: Word, right: Operand) -> Word:
    return (left < right).choose(left, right)


# Memory.


def stack(words: Word | int) -> Word:
    """Room that lasts until the function returns."""
    builder = _builder.get()
    if isinstance(words, Word):
        return Word(builder.ptrtoint(builder.alloca(WORD, words.value), WORD))
    with builder.goto_entry_block():
        room = builder.alloca(WORD, words)
    return Word(builder.ptrtoint(room, WORD))


class Variable:
    """A word that changes, in a loop or under a condition."""

    def __init__(self, initial: Operand) -> None:
        with _builder.get().goto_entry_block():
            self._room = _builder.get().alloca(WORD)
        self.value = initial

    @property
    def value(self) -> Word:
        return Word(_builder.get().load(self._room))

    @value.setter
    def value(self, new: Operand) -> None:
        _builder.get().store(_value(new), self._room)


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


@contextmanager
def when(condition: Condition) -> Iterator[None]:
    builder = _builder.get()
    body, after = builder.append_basic_block(), builder.append_basic_block()
    builder.cbranch(condition.value, body, after)
    builder.position_at_end(body)
    yield
    if not builder.block.is_terminated:
        builder.branch(after)
    builder.position_at_end(after)


def leave(result: Operand = 0) -> None:
    """Return from the function, as the last statement under a `when`."""
    builder = _builder.get()
    builder.ret(builder.bitcast(_value(result), builder.function.ftype.return_type))


def leave_if(condition: Condition, result: Operand = 0) -> None:
    with when(condition):
        leave(result)


@contextmanager
def repeat(condition: Callable[[], Condition] | None = None) -> Iterator[None]:
    """A `while` loop. With no condition, only `leave` ends it."""
    builder = _builder.get()
    head = builder.append_basic_block()
    builder.branch(head)
    builder.position_at_end(head)
    with when(condition() if condition else Condition(ir.Constant(ir.IntType(1), 1))):
        yield
        builder.branch(head)


def count_up(stop: Operand, start: Operand = 0) -> Iterator[Word]:
    """A counted loop, for a `for` statement whose body is emitted once."""
    counter = Variable(start)
    with repeat(lambda: counter.value < stop):
        index = counter.value
        yield index
        counter.value = index + 1


def fence() -> None:
    """Let other threads see every earlier store before any later load is made."""
    _builder.get().fence(_ORDERING)


# Instructions of one CPU.


def is_x86() -> bool:
    return bool(_builder.get().module.triple.startswith("x86"))


def intrinsic(name: str, *operands: tuple[Operand, ir.Type], returns: ir.Type = VOID) -> Any:
    """Call one of LLVM's intrinsics, with each word converted to the type beside it."""
    builder = _builder.get()
    values = [
        (builder.inttoptr if kind.is_pointer else builder.trunc)(_value(operand), kind)
        for operand, kind in operands
    ]
    signature = ir.FunctionType(returns, [kind for _, kind in operands])
    result = builder.call(builder.module.declare_intrinsic(name, fnty=signature), values)
    return None if returns is VOID else _to_word(result)


# Symbols. Each enters the module when it is first used.


class Symbol:
    def __init__(self, name: str) -> None:
        self.name = name

    def _create(self, module: ir.Module) -> ir.GlobalValue:
        raise NotImplementedError

    def within(self, module: ir.Module) -> ir.GlobalValue:
        return module.globals.get(self.name) or self._create(module)

    @property
    def address(self) -> Word:
        builder = _builder.get()
        return Word(builder.ptrtoint(self.within(builder.module), WORD))


class Imported(Symbol):
    """Data whose address the linker supplies."""

    def _create(self, module: ir.Module) -> ir.GlobalValue:
        return ir.GlobalVariable(module, WORD, self.name)


class CFunction(Symbol):
    """A function of libc, CPython or NumPy. A double goes in and out as its bits."""

    def __init__(self, name: str, returns: ir.Type = WORD, takes: ir.Type = WORD) -> None:
        super().__init__(name)
        self.returns, self.takes = returns, takes

    def __call__(self, *arguments: Operand) -> Word:
        builder = _builder.get()
        callee = builder.module.globals.get(self.name) or ir.Function(
            builder.module, ir.FunctionType(self.returns, [self.takes] * len(arguments)), self.name
        )
        values = [_value(argument) for argument in arguments]
        if self.takes is not WORD:
            values = [builder.bitcast(value, self.takes) for value in values]
        return _to_word(builder.call(callee, values))


class Native(Symbol):
    """A function of the runtime, from words to a word. Its body gets `Word`s."""

    def __init__(
        self, name: str, arity: int, body: Callable[..., Operand | None], returns: ir.Type = WORD
    ) -> None:
        super().__init__(name)
        self._type, self._body = ir.FunctionType(returns, [WORD] * arity), body

    def _create(self, module: ir.Module) -> ir.GlobalValue:
        function = ir.Function(module, self._type, self.name)
        entry, start = function.append_basic_block(), function.append_basic_block()
        builder = ir.IRBuilder(entry)  # this block is kept for fixed stack room
        builder.branch(start)
        builder.position_at_end(start)
        outer = _builder.set(builder)
        try:
            result = self._body(*map(Word, function.args))
            leave(0 if result is None else result)
        finally:
            _builder.reset(outer)
        return function

    def __call__(self, *arguments: Operand) -> Word:
        builder = _builder.get()
        values = [_value(argument) for argument in arguments]
        return Word(builder.call(self.within(builder.module), values))


def native(body: Callable[..., Operand | None]) -> Native:
    return Native(f"ngjit_{body.__name__}", body.__code__.co_argcount, body)


def native_double(body: Callable[..., Operand]) -> Native:
    """For C to call: the result is the bits of a double."""
    return Native(f"ngjit_{body.__name__}", body.__code__.co_argcount, body, DOUBLE)
