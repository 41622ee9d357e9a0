"""With constant conditions, a rewritten function must do exactly what Python does."""

import ast
import contextlib
import inspect

import pytest

from ngjit.frontend.control.hooks import CONTROL_HOOKS
from ngjit.frontend.source.control_flow import lower_control_flow
from ngjit.frontend.source.nodes import HOOKS_NAME

COUNTER = 0


def jumps(n):
    log = []
    for i in range(4):
        j = 0
        while j < 3:
            j += 1
            if j == n:
                continue
            if i + j == n + 2:
                break
            if i * j == n + 3:
                return log, "early"
            log.append((i, j))
        else:
            if i == n:
                break
            continue
        log.append("broke")
    else:
        log.append("finished")
    return log


def handlers(n):
    log = []
    for i in range(3):
        try:
            try:
                if i == n:
                    return log
                if i + 1 == n:
                    continue
                log.append(1 // (i + 2 - n))
            finally:
                log.append(("finally", i))
                if n == 1 == i:
                    raise KeyError
        except (KeyError, ZeroDivisionError) as error:
            log.append(type(error))
        else:
            log.append("else")
    return None


def jump_from_finally(n):
    for i in range(3):
        try:
            return 1 // (n - i)
        finally:
            if n == i:
                continue  # noqa: B012


def unbound(n):
    if n > 1:
        value = n
    if n == 3:
        del value
    if n == 0:
        value += 1
    return value


def suppressed(n):
    value = "before"
    with contextlib.suppress(ZeroDivisionError):
        if n < 3:
            value = 1 // n
            return value
    return value, "after"


def scopes(n):
    global COUNTER
    total: int = 0

    def add(k):
        nonlocal total
        if k % 2:
            total += k
            return "odd"

    readers = []
    for i in range(n):
        COUNTER = i
        import math as module

        readers.append(lambda: (i, module.pi))  # noqa: B023
        if add(i):
            break
    return total, [read() for read in readers], n and COUNTER


def expressions(n):
    log = []

    def note(value):
        log.append(value)
        return value

    first = note(n) and note([]) or note("x")  # noqa: RUF021
    second = note(0) < note(n) <= note(2) != note(n)
    third = [last := k for k in range(n) if k and (seen := k) > 1] or (last := None)
    return first, second, third, last, n > 2 and seen, not n, (lambda k: k if k else "no")(n), log


def patterns(n):
    kind = int
    for item in (n, (n, 1), "s"):
        match item:
            case kind() if item > 2:
                return "large"
            case (0, other):
                break
            case (first, _) if first == 1:
                continue
        other = item
    return other


def generator_and_class(n):
    def numbers():
        for i in range(n):
            if i == 2:
                return
            yield i + offset

    class Local:
        size = n if n else -1

        def double(self):
            if self.size > 1:
                return self.size * 2
            return 0

    offset = 10
    return list(numbers()), Local().double(), sum(k for k in range(n) if k != 1)


def messages(n):
    if n == 0:
        raise ValueError(f"{n!r:>{n + 4}} " + "%d" % n + "{}".format(n), n + 1)  # noqa: UP031, UP032
    if n == 1:
        raise KeyError(str(n)) from None
    return n


def outcome(function, n):
    try:
        return function(n)
    except Exception as error:
        return type(error), error.args


@pytest.mark.parametrize(
    "function",
    [
        *(jumps, handlers, jump_from_finally, unbound, suppressed, scopes, expressions),
        *(patterns, generator_and_class, messages),
    ],
)
def test_the_rewritten_function_agrees(function):
    module = ast.parse(inspect.getsource(function))
    module.body = [lower_control_flow(module.body[0])]
    namespace = {HOOKS_NAME: CONTROL_HOOKS, "contextlib": contextlib}
    exec(compile(module, "<rewritten>", "exec"), namespace)
    for n in range(5):
        assert outcome(namespace[function.__name__], n) == outcome(function, n)
