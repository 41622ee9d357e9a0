"""Programs whose lists, deques and heaps are changed by loops and branches on data."""

from fuzz.script import Script, block, chosen

HEADER = "import bisect, heapq\nfrom collections import deque\n"
# In these templates, `$a` and `$b` are containers, `$v` an item, `$k` an int and `{p;q}` a choice.
INTEGERS = ("k[i]", "int(k[i])", "i", "{0;1;2;-1}", "len($a)", "k[i] - 3")
NUMBERS = ("x[i]", "float(x[i])", "k[i]", "i", "{0;2.5;True}", "np.float32(k[i])")
ITEMS = {
    "numbers": NUMBERS,
    "tuples": ("(k[i], i)", "(int(k[i]) % 3, x[i])", "(x[i], {0;i})"),
    "arrays": ("x[i : i + 2] * 2", "x[:2]", "y", "y.copy()", "y + x[i]", "np.full(2, k[i])"),
    "ragged": ("x[: k[i]] + 1", "x[i:]", "y", "k[k > i]"),
    "lists": ("[k[i]]", "[]", "[i] * int(k[i])", "row", "row + [i]", "[u for u in k[:4] if u > i]"),
}
ANY_CONTAINER = (
    *("$a.append($v)", "$a.append($v)", "$a.extend([$v, $v])", "$a.reverse()"),
    *("if $a: $b.append($a.pop())", "if $a: $a[$k % len($a)] = $v", "if $a: del $a[$k % len($a)]"),
    *("if len($a) < 30: $a.extend($b)", "$a, $b = $b, $a", "$a = $b.copy()", "total += len($a)"),
    *("if len($a) > 6: $a.clear()", "if i > 20: $b.append($a[$k])"),
)
OF_CONTAINER = {
    "list": (
        *("$a.insert($k, $v)", "if $a: $a.pop({0;$k % len($a)})", "$a = $b[{1:;::-1;:$k;$k::2}]"),
        *("$a[{1:3;$k:;:0}] = [$v]", "del $a[{::3;$k:;-2:}]", "$a = [$v] + $b[:5]", "$a += [$v]"),
        *("$a = [u for n, u in enumerate($b) if n != $k]", "$a = $a[:2] * ($k % 3)"),
    ),
    "deque": (
        *("$a.appendleft($v)", "if $a: $b.append($a.popleft())", "$a.rotate($k)"),
        "$a.extendleft([$v, $v])",
    ),
}
COMPARED = ("total += $v in $a", "total += $a.count($v)", "if $v in $a: $a.remove($a[-1])")
ORDERED = (
    *("$a.sort({;reverse=True})", "$a = sorted($b)", "bisect.insort($a, $v)", "heapq.heapify($a)"),
    *("heapq.heappush($a, $v)", "heapq.heappush($a, $v)", "if $a: $b.append(heapq.heappop($a))"),
    *("$b.append(heapq.heappushpop($a, $v))", "total += bisect.bisect_left($a, $v)"),
    "if $a: $b.append({min;max}($a))",
)
OF_ITEMS = {
    "numbers": (*COMPARED, "total += sum($a)", "for u in $a: total += u"),
    "tuples": (*COMPARED, "for p, q in $a: total += p * q"),
    "arrays": ("y += 1", "y = y * 0.5", "if $a: $a[-1][0] += 1", "for u in $a: total += u[-1]"),
    "ragged": ("y += 1", "if $a: $a[0] *= 2", "for u in $a: total += len(u)"),
    "lists": ("row.append(i)", "row = [i]", "if $a: $a[-1].append(k[i])", "total += len(row)"),
}
RESULTS = {
    "numbers": ("np.array($a)", "np.array($a, float)", "max($a, default=None)"),
    "tuples": ("np.array($a)", "[p for p, _ in $a]"),
    "arrays": ("np.array($a)", "np.{stack;vstack;concatenate;column_stack}($a)", "y"),
    "ragged": ("np.{concatenate;hstack}($a)", "y"),
    "lists": ("row", "[len(u) for u in $a]"),
}
CONDITIONS = ("x[i] > 0", "k[i] % 2", "len($a) < 5", "not $a", "i % 3")


def list_program(random):
    items, container = random.choice(list(ITEMS)), random.choice(["list", "list", "deque"])
    values = random.sample(ITEMS[items], random.randint(1, 2))
    statements = [*ANY_CONTAINER, *OF_CONTAINER[container], *OF_ITEMS[items] * 2]
    if container == "list" and items in ("numbers", "tuples"):
        statements += ORDERED

    def filled(template):
        text = template.replace("$v", random.choice(values), 1).replace("$v", random.choice(values))
        text = chosen(random, chosen(random, text).replace("$k", random.choice(INTEGERS)))
        first, second = random.sample("ab", 2)
        return text.replace("$a", first).replace("$b", second)

    def statement():
        text = filled(random.choice(statements))
        is_conditional = random.random() < 0.4
        return block(f"if {filled(random.choice(CONDITIONS))}:", text) if is_conditional else text

    new = "[]" if container == "list" else "deque({;maxlen=4})"
    is_passed = container == "list" and random.random() < 0.2
    body = [filled("$a.append($v)"), *(statement() for _ in range(random.randint(1, 4)))]
    function = block(
        f"def program(x, k{', a' * is_passed}):",
        *([] if is_passed else [f"a = {chosen(random, new)}"]),
        f"b, total, y, row = {chosen(random, new)}, 0, x[:2].copy(), [0]",
        block("for i in range(len(k)):", *body),
        f"return a, b, total, {filled(random.choice(RESULTS[items]))}",
    )
    lines = tuple(
        f"program(numbers(26, 'f8', 'whole', {seed}), "
        f"numbers(24, 'i8', 'whole', {seed + 1}) % 7{', []' * is_passed})"
        for seed in random.sample(range(1000), 2)
    )
    return Script(f"{HEADER}{function}\n", lines)
