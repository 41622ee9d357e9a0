"""Compiling a recursive function: trace its body until the forms of what it takes and gives settle.

A call passes the arguments, and the closure variables, attributes and globals that some call
changes. It gives the result and those variables back. What is the same in every call is not passed
at all: the body is traced where the outermost call stands, and captures it.

    %r = scf.while(%left, %n) {ng.routine = "routine_0"}      # the pass `outline` makes a function
           %a = ng.call @routine_0(%left - 1, %n - 1)
           scf.condition(false) %n * %a
"""

from __future__ import annotations

import inspect
import types
from collections.abc import Mapping, Sequence
from typing import Any

from mlir import ir

from ngjit.errors import Reason
from ngjit.frontend.control.exceptions import raise_at_run_time, raised_by
from ngjit.frontend.control.fixpoint import MAX_ATTEMPTS
from ngjit.frontend.control.forms import Form, Meeting, Region
from ngjit.frontend.control.handlers.catchers import HandlerSite
from ngjit.frontend.control.handlers.regions import Statement
from ngjit.frontend.control.handlers.statements import catch_all, run_statement
from ngjit.frontend.control.merging import ABSENT, Forms, TreeForm, flatten, form_of, join, rebuild
from ngjit.frontend.control.messages import builder_of, skeleton, with_values
from ngjit.frontend.control.recursion.limits import calls_left, require_room
from ngjit.frontend.control.sites import Site
from ngjit.frontend.control.slots import ItemSlot, PlaceSlot
from ngjit.frontend.control.state import Body, State
from ngjit.frontend.control.variables import IRRELEVANT, Variable, new_variable, read
from ngjit.frontend.control.variants.forms import arm_forms
from ngjit.frontend.outside.inputs import current_inputs
from ngjit.frontend.recording.creations import promote, promote_at
from ngjit.frontend.recording.graph import current_graph, user_location
from ngjit.frontend.recording.history import Retrace
from ngjit.frontend.recording.raising import UnreachableError, last_users_line
from ngjit.frontend.results.checkpoints import current_checkpoints
from ngjit.frontend.source.nodes import RESULT
from ngjit.frontend.values.array import Buffer
from ngjit.frontend.values.kept import array_pool
from ngjit.frontend.values.variant import narrowed, on_each_outer_arm
from ngjit.ir.attributes import ROUTINE
from ngjit.ir.casts import from_word, to_word
from ngjit.ir.dialect import emit_call
from ngjit.ir.editing import erase_op, move_block
from ngjit.ir.heap import blocks as heap
from ngjit.ir.operations import body, emit, new_block, walk
from ngjit.ir.scalar import Val, constant
from ngjit.ir.types import BOOL, dtype_of, integer_type

Values = Mapping[Variable, Any]
MAX_NESTING = 4  # of the tuples and records that a call takes or gives


class Routine:
    def __init__(self, site: Site, function: types.FunctionType) -> None:
        self._site, self._function = site, function
        self._signature = inspect.Signature.from_callable(function, follow_wrapped=False)
        self._parameters = {name: new_variable(name) for name in self._signature.parameters}
        self._result, self._raised = new_variable(RESULT), new_variable("of the exception")
        self._depth = current_inputs().call_depth
        self._takes: dict[Variable, Form] = {}
        self._gives: dict[Variable, Form] = {}
        self._errors: dict[Any, BaseException] = {}  # those that it passes to its callers
        self._catches = False  # some call stands in a `try`
        self._written: dict[Buffer, None] = {}
        self._resized: set[Any] = set()  # the types of the containers whose lengths it changes
        self._stale = False  # an attempt has used what it then found to be too narrow

    def compile(self, args: Any, kwargs: Any) -> Any:
        """The outermost call."""
        graph, start = current_graph(), self._arguments(self._function, args, kwargs)
        for variable, value in start.items():
            variable.value = value
        self._state = State(Body([self._function], extra=list(self._parameters.values())))
        self._name = f"routine_{sum(map(ROUTINE.is_on, walk(graph.module.operation, 'scf.while')))}"
        self._catches = graph.catcher is not None
        current_checkpoints().take()
        counts = graph.operation_count, len(graph.host_calls)
        for _ in range(MAX_ATTEMPTS):
            self._stale, resizes = False, len(graph.resized)
            results = self._trace()
            self._stale |= not self._resized.issuperset(graph.resized[resizes:])
            self._resized.update(graph.resized[resizes:])
            if not self._stale:
                return self._returned(self._finish(results))
            erase_op(self._draft)
            graph.operation_count = counts[0]
            del graph.host_calls[counts[1] :]
        self._site.give_up("Its arguments or its result keep changing their types.")

    def call(self, function: types.FunctionType, args: Any, kwargs: Any) -> Any:
        """A call from inside the body."""
        values = {**self._variables(), **self._arguments(function, args, kwargs)}
        self._widen(self._takes, values, self._first_form)
        if current_graph().catcher and not self._catches:
            self._catches = self._stale = True
        current_checkpoints().take()
        for notify in list(current_graph().write_watchers):
            for buffer in list(self._written):
                notify(buffer)
        current_graph().resized += self._resized
        self._has_calls = True
        with user_location():
            left = self._left - (current_inputs().call_depth - self._depth)
            words = [left.value, *_to_words(flatten(self._takes, values))]
            call = emit_call(self._name, words, len(_types_of(self._gives)))
        return self._returned(list(call.results))

    def _arguments(self, function: types.FunctionType, args: Any, kwargs: Any) -> Values:
        """`function` has the defaults that this call uses."""
        bound = inspect.Signature.from_callable(function, follow_wrapped=False).bind(
            *args, **kwargs
        )
        bound.apply_defaults()
        return {self._parameters[name]: value for name, value in bound.arguments.items()}

    def _variables(self) -> dict[Variable, Any]:
        """Those outside the function that any call has been seen to change."""
        if effect := self._state.effect():
            self._state.promote_changed()
            self._site.give_up(effect.within("It {}."))
        values = self._state.values()
        known = [each for each in (*self._takes, *self._gives) if each in self._state.entry]
        changed = [*known, *self._state.changed(values)]
        return {each: values[each] for each in changed if each not in self._parameters.values()}

    def _meeting(self, variable: Variable) -> Meeting:
        return Meeting(variable.title, self._site, True, lambda: True, "in the function")

    def _first_form(self, variable: Variable) -> Form:
        outside = Region(None, self._state)
        return form_of(self._state.entry[variable], outside, self._meeting(variable))

    def _widen(self, forms: dict[Variable, Form], values: Values, first: Any) -> None:
        region = Region(self._draft, self._state)
        for variable, value in values.items():
            meeting, before = self._meeting(variable), forms.get(variable) or first(variable)
            forms[variable] = join(before, form_of(narrowed(value), region, meeting), meeting)
            self._stale |= forms[variable] != before
            self._require_shallow(forms[variable])

    def _require_shallow(self, form: Form) -> None:
        """The form of a tree would double at each attempt. Its nodes must be run-time ones."""
        trees = [form]
        for _ in range(MAX_NESTING):
            arms = (arm for each in trees for arm in arm_forms(each))
            nodes = [arm for arm in arms if isinstance(arm, TreeForm) and not arm.is_fixed]
            trees = [leaf for node in nodes for leaf in node.leaves]
        if nodes:
            promote_at(each for node in nodes for each in node.creations)
            lessons = current_graph().lessons
            if lessons.carries_instances and not lessons.holds_instances:
                lessons.holds_instances = True
                raise Retrace
            reason = "It builds tuples that nest as deep as it recurses."
            self._site.give_up(Reason(reason, "Make each node a dataclass or a list."))

    def _trace(self) -> list[ir.Value]:
        """Gives the words that the body returns."""
        graph, state = current_graph(), self._state
        left = calls_left() - self._depth
        words = [left.value, *_to_words(flatten(self._takes, state.entry))]
        types_ = _types_of(self._takes)
        with self._site.location():
            self._draft = emit("scf.while", words, regions=2)
        ROUTINE.set(self._draft, self._name)
        block, self._has_calls = new_block(self._draft, [each.type for each in words]), False
        graph.write_watchers.append(self._note_write)
        with current_checkpoints().inside(block), graph.catching(None):
            self._left = Val(block.arguments[0])
            rebuild(self._takes, _from_words(list(block.arguments)[1:], types_))
            self._result.value, self._raised.value = IRRELEVANT, None
            if (error := raised_by(self._run_body)) is not None:
                raise_at_run_time(error)
            ending = {self._result: self._result.value, self._raised: self._raised.value}
            values = self._variables() | ending
            if error is None:
                self._widen(self._gives, values, self._form_before_return)
            else:
                values = dict.fromkeys(self._gives, IRRELEVANT)
            results = _to_words(flatten(self._gives, values))
        graph.write_watchers.remove(self._note_write)
        state.restore()
        return results

    def _form_before_return(self, variable: Variable) -> Form:
        """Calls that were traced as returning have taken a variable to keep its value."""
        is_assumed = variable in self._state.entry and self._has_returned
        self._stale = True
        return self._first_form(variable) if is_assumed else ABSENT

    @property
    def _has_returned(self) -> bool:
        return self._gives.get(self._raised, ABSENT) != ABSENT

    def _note_write(self, buffer: Buffer) -> None:
        """What a rule knows of a buffer must not last across a call that writes it."""
        is_outer = Region(self._draft, None).outlasts(buffer.value)
        is_new = buffer not in self._written if is_outer else bool(buffer.may_be)
        if is_new and (is_outer or not any(each.may_be for each in self._written)):
            self._written[buffer] = None
            self._stale |= self._has_calls

    def _run_body(self) -> None:
        variables = list(self._parameters.values())
        arguments = {name: read(each.value) for name, each in self._parameters.items()}
        bound = inspect.BoundArguments(self._signature, arguments)
        passed = State(Body((), extra=variables))

        def run() -> None:
            with self._site.location():
                require_room(self._left)
            self._result.value = self._function(*bound.args, **bound.kwargs)

        if self._catches:
            code = Body([self._function], extra=[*variables, self._result, self._raised])
            clauses, site = [catch_all(self._keep)], HandlerSite(*self._site)
            run_statement(Statement(site, run, clauses, lambda: None, code, ()))
        else:
            run()
        items = [
            each for each in (passed.effect(), *passed.entry) if isinstance(each, ItemSlot | str)
        ]
        if not all(
            type(each) is ItemSlot and self._state.existed(each.container) for each in items
        ):
            promote(*arguments.values())
            self._site.give_up("It changes a container that another of its calls has made.")

    def _keep(self, error: BaseException) -> None:
        """The exception leaves as a value. A dict for each `raise` makes that a variant."""
        shown: list[Any] = []
        builder_of(error, shown)
        key = type(error), last_users_line(error), skeleton(error)
        self._errors.setdefault(key, error)
        self._raised.value = {list(self._errors).index(key): tuple(shown)}

    def _raise(self, raised: Any) -> None:
        for number, shown in (raised or {}).items():
            raise with_values(list(self._errors.values())[number], iter(shown))

    def _returned(self, words: Sequence[ir.Value]) -> Any:
        """Go on after a call. Until the body is seen to return, nothing does."""
        if not self._has_returned:
            raise UnreachableError
        own = self._result.value, self._raised.value  # of the call that makes this one
        rebuild(self._gives, _from_words(words, _types_of(self._gives)))
        for each in self._gives:  # the branches around the call see only what is written
            if isinstance(each, PlaceSlot):
                each.mark_written()
        result, raised = self._result.value, self._raised.value
        self._result.value, self._raised.value = own
        on_each_outer_arm(self._raise, read(raised))
        if result is IRRELEVANT:
            raise UnreachableError
        return read(result)

    def _finish(self, results: Sequence[ir.Value]) -> list[ir.Value]:
        with ir.InsertionPoint(body(self._draft)):
            emit("scf.condition", [constant(False, BOOL).value, *results])
        words = [each.type for each in results]
        with self._draft.location:
            op = emit("scf.while", list(self._draft.operands), words, regions=2)
        ROUTINE.set(op, self._name)
        move_block(body(self._draft), op.regions[0])
        with ir.InsertionPoint(new_block(op, words, region=1)):
            emit("scf.yield", list(op.operands))
        erase_op(self._draft)
        return list(op.results)


def _types_of(forms: Forms) -> list[ir.Type]:
    return [each.type for each in flatten(forms, dict.fromkeys(forms, IRRELEVANT))]


def _to_words(values: Sequence[ir.Value]) -> list[ir.Value]:
    """A buffer moves into the heap, where it lasts for as long as any call needs it."""
    return [
        heap.keep(array_pool(), each).value
        if isinstance(each.type, ir.MemRefType)
        else each
        if each.type == integer_type(64)
        else to_word(Val(each))
        for each in values
    ]


def _from_words(words: Sequence[ir.Value], types_: Sequence[ir.Type]) -> list[ir.Value]:
    def value(word: ir.Value, type_: ir.Type) -> ir.Value:
        if isinstance(type_, ir.MemRefType):
            return heap.block_at(array_pool(), Val(word), type_)
        return word if type_ == word.type else from_word(word, dtype_of(type_)).value

    return list(map(value, words, types_))
