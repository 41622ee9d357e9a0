"""`explain` on real programs, and its layout on facts written by hand."""

import re
from html.parser import HTMLParser

import numpy as np
import pytest

from ngjit import get_num_threads, ngjit, set_num_threads
from ngjit.contract.abi import Needs
from ngjit.errors import SourceLine
from ngjit.explain import picture
from ngjit.explain.facts import Facts, HostCallSite, Outline
from ngjit.explain.report import Report
from ngjit.explain.sections import size_text
from ngjit.passes.settings import BufferReport, Findings, KernelReport
from ngjit.target import named_target

OFFSETS = np.ones(512)


class Page(HTMLParser):
    def __init__(self, report):
        super().__init__()
        self.tags, self.attributes, self.texts = [], set(), []
        self.feed(report._repr_html_())

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes.update(name for name, _ in attributes)

    def handle_data(self, text):
        self.texts.append(text)


def ranks(x, scale, kind):
    shifted = x * scale + OFFSETS
    ordered = np.partition(np.tanh(shifted), 9, kind=kind)
    return ordered - 1


@pytest.fixture(scope="module")
def report():
    return ngjit(ranks).explain(np.ones((512, 512)), 2.0, "introselect")


def test_kernels_name_the_lines_fused_into_them(report):
    first = ranks.__code__.co_firstlineno
    lines = [sorted({each.line - first for each in kernel.lines}) for kernel in report.kernels]
    assert lines == [[1, 2], [3]]
    assert all(kernel.vector_width > 1 for kernel in report.kernels)
    assert report.host_calls == ["np.partition"]
    assert 2 << 20 <= report.scratch_bytes <= 4 << 20


def test_the_text_answers_in_the_users_terms(report):
    text = str(report)
    assert text == repr(report)
    assert text.startswith(
        "ranks(x: float64[512, 512], scale: float, kind='introselect')\n2 kernels"
    )
    assert re.search(r"1\. loops over .*vectors of \d+; \d+ thread.*\n.*:\d+  shifted = x \*", text)
    assert re.search(r"Where fusion ends.*\n.+\n +test_report.py:\d+  ordered = ", text)
    assert re.search(r"np.partition\n +test_report.py:\d+  ordered = ", text)
    assert re.search(r"MiB of scratch; NumPy would allocate about 8.0 MiB", text)
    assert re.search(r"Compile time: [\d.]+ ms\n  tracing [\d.]+ ms, passes ", text)


def test_the_picture_shows_each_buffer(report):
    page = Page(report)
    assert {"x", "OFFSETS", "temporary 1", "result", "2.0 MiB", "4.0 KiB"} <= set(page.texts)
    assert page.tags.count("rect") == len(report.kernels)


def test_kernels_are_in_the_order_of_the_program():
    def relax(x, steps):
        y = np.exp(x)
        for _ in range(steps):
            y *= x
        return y.sum()

    kernels = ngjit(relax).explain(OFFSETS, 3).kernels
    assert [each.lines[0].line - relax.__code__.co_firstlineno for each in kernels] == [1, 3, 4]


def test_a_scalar_loop_is_listed():
    def collatz(n):
        while n > 1:
            n = 3 * n + 1 if n % 2 else n // 2
        return n

    report = ngjit(collatz).explain(27)
    assert (report.kernels, report.host_calls, report.scratch_bytes) == ([], [], 0)
    assert re.search(r"Compiled loops\n  test_report.py:\d+  while n > 1:", str(report))
    assert "svg" not in Page(report).tags


def test_scratch_counts_each_thread():
    def softmax_sums(x):
        e = np.exp(x - x.max(axis=1, keepdims=True))
        return (np.log(e / e.sum(axis=1, keepdims=True))).sum(axis=1)

    lowered, before, sizes = ngjit(softmax_sums).lower(np.ones((2000, 2000))), get_num_threads(), []
    try:
        for threads in (1, 2, 5):
            set_num_threads(threads)
            sizes.append(lowered.explain().scratch_bytes)
    finally:
        set_num_threads(before)
    assert sizes[2] - sizes[1] == 3 * (sizes[1] - sizes[0]) > 0


def by_hand(kernels, name="f", **findings):
    """Each kernel reads the one argument, and writes a temporary."""
    outline = Outline([name], {0: (name, "argument")}, [HostCallSite(None, name, None)], [])
    for at, kernel in enumerate(kernels):
        kernel.reads, kernel.writes = {BufferReport(0, False, None)}, {BufferReport(at, True, 8)}
    return Report(Facts(name, outline, Findings(kernels, **findings), named_target("sse"), 4, {}))


def test_every_fact_of_a_kernel_is_worded():
    kernel = KernelReport([], [(64, None), (64,)], [8, 16], 4, True, True)
    needs = Needs(1024, 2048, 1, is_parallel=True)
    text = str(by_hand([kernel], needs=needs, fusion_ends=[(None, "a reason")] * 3))
    assert "64x?, 64; tiles of 8, 16; packed operands; vectors of 4; 4 threads" in text
    assert "a reason (3 times)" in text
    assert "9.0 KiB of scratch" in text and "2.0 KiB for each of 4 threads" in text
    assert "1 array of run-time size" in text


def test_the_users_text_stays_text(tmp_path):
    text = '<b onclick="x">&lt;\x1b[2J'
    file = tmp_path / f"{text}.py"
    file.write_text(f"y = x  # </code><script>{text}\n")
    line = SourceLine(str(file), 1)
    kernel = KernelReport([line])
    report = by_hand([kernel], text, fusion_ends=[(line, text)])
    page, shown = Page(report), text.replace("\x1b", "\\x1b")
    assert not {"b", "script"} & set(page.tags) and "onclick" not in page.attributes
    assert f"y = x  # </code><script>{shown}" in page.texts
    assert shown in str(report) and "\x1b" not in str(report)


def test_a_long_program_gets_a_picture_of_its_start():
    page = Page(by_hand([KernelReport() for _ in range(99)]))
    assert page.tags.count("rect") == picture.MAX_KERNELS
    assert any(text.startswith("The picture shows the first") for text in page.texts)
    assert any(text.startswith("99. ") for text in page.texts)


def test_sizes():
    sizes = [0, 1023, 1024, 3 << 19, 1 << 52]
    assert list(map(size_text, sizes)) == ["0 B", "1023 B", "1.0 KiB", "1.5 MiB", "4096.0 TiB"]


def test_a_loop_stands_among_the_array_kernels_in_program_order():
    def staged(x, out):
        ordered = np.partition(np.exp(x), 9)
        for i in range(len(x)):
            while out[i] < ordered[i]:
                out[i] += 1
        return np.partition(out, 9) * 2

    kernels = ngjit(staged).explain(np.ones(1 << 20), np.zeros(1 << 20)).kernels
    first = staged.__code__.co_firstlineno
    assert [min(each.line for each in kernel.lines) - first for kernel in kernels] == [1, 2, 5]
    assert kernels[-1].vector_width > 1


def test_the_tiles_of_a_packed_copy_are_not_listed_as_loops():
    @ngjit
    def distances(x, y):
        d = np.empty((len(x), len(y)))
        for i in range(len(x)):
            for j in range(len(y)):
                total = 0.0
                for k in range(x.shape[1]):
                    total += abs(x[i, k] - y[j, k])
                d[i, j] = total
        return d

    (kernel,) = distances.explain(np.ones((100, 200)), np.ones((3000, 200))).kernels
    assert kernel.shapes == [(100, 3000, 200)] and kernel.packs_operands


def test_the_transpose_of_a_left_operand_is_listed_at_its_line():
    @ngjit(tile_cache_size=1 << 20)
    def gram(a):
        for _ in range(20):
            a = a.T @ a
        return a

    transpose, product, *_ = gram.explain(np.ones((300, 300))).kernels
    assert (transpose.shapes, product.shapes) == ([(300, 300)], [(300, 300, 300)])
    assert transpose.lines == product.lines != []


def test_what_a_user_can_act_on_comes_first():
    def smooth(x, ids, steps):
        for _ in range(steps):
            x = np.i0(x[ids] * 0.5)
        return x

    text = str(ngjit(smooth).explain(np.ones(500), np.arange(500), 3))
    assert re.search(r"\n\nHost calls.*\n  np.i0; inside the loop at test_report.py:\d+\n", text)
    assert text.index("Host calls") < text.index("Kernels")
    assert re.search(r"thread; inside the loop at", text)
    assert "every index is checked" in text and "a reduction" not in text
