"""The race as a picture: a line per workload, and on it a mark per engine."""

from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from bench.tables import times

# Label -> engines (the fastest is drawn), colour and marker. The colours suit colour-blind eyes.
SERIES = {
    "ngjit": (("ngjit",), "#D55E00", "o"),
    "JAX": (("jax",), "#0072B2", "s"),
    "torch.compile": (("torch",), "#009E73", "^"),
    "Numba, serial or parallel": (("numba", "numba-parallel", "numba-prange"), "#555555", "D"),
}
BASELINES = {
    "ARRAY": ("numpy", "Whole-array code: speed-up over NumPy"),
    "LOOPS": ("numba", "Python loops: speed-up over serial Numba"),
    "CONTAINERS": ("numba", "Lists and dicts: speed-up over serial Numba"),
    "LIBRARY": ("numba", "Library calls in loops: speed-up over serial Numba"),
    "SCALAR": ("numba", "Scalar kernels: speed-up over serial Numba"),
    "WEAK_SPOTS": ("numpy", "Hard cases: speed-up over NumPy"),
}
INCHES_PER_ROW = 0.24


def draw(suites, path):
    """Draw those suites, a mapping from title to rows, in which the baseline was timed."""
    panels = {
        title: timed
        for title, rows in suites.items()
        if (timed := [row for row in rows if row.seconds(BASELINES[title][0])])
    }
    if not panels:
        return
    heights = [len(rows) + 1 for rows in panels.values()]
    figure = Figure((8.5, INCHES_PER_ROW * sum(heights) + 0.6 * len(panels) + 0.4))
    figure.set_layout_engine("constrained")
    grid = figure.subplots(len(panels), squeeze=False, height_ratios=heights)[:, 0]
    for axes, (title, rows) in zip(grid, panels.items(), strict=True):
        _draw_panel(axes, rows, *BASELINES[title])
    handles, labels = grid[0].get_legend_handles_labels()
    figure.legend(handles, labels, loc="outside upper center", ncols=len(SERIES), frameon=False)
    figure.savefig(path, dpi=130)


def _draw_panel(axes, rows, baseline, title):
    rows = sorted(rows, key=lambda row: row.speed_up(baseline) or 0)
    for label, (engines, colour, marker) in SERIES.items():
        ratios = [max(row.speed_up(baseline, each) or 0 for each in engines) for row in rows]
        points = [(ratio, line) for line, ratio in enumerate(ratios) if ratio]
        area, layer = (70, 3) if label == "ngjit" else (24, 4)  # a tie hides neither
        if points:
            xs, ys = zip(*points, strict=True)
            axes.scatter(xs, ys, area, colour, marker=marker, label=label, zorder=layer)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set_xscale("log")
    low, high = axes.get_xlim()
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if high / low < 1000 else (1,)))
    axes.xaxis.set_major_formatter(FuncFormatter(lambda ratio, _: f"{ratio:g}x"))
    axes.xaxis.set_minor_formatter(NullFormatter())
    axes.set_yticks(range(len(rows)), [row.name for row in rows])
    axes.set_ylim(-0.7, len(rows) - 0.3)
    leads = axes.secondary_yaxis("right")
    leads.set_yticks(range(len(rows)), [times(row.lead) for row in rows])
    axes.set_title(title, loc="left", fontsize=11, fontweight="bold")
    axes.set_title("ngjit over the best peer", loc="right", fontsize=9, x=1.05)
    axes.grid(color="#e6e6e6")
    for each in (axes, leads):
        each.spines[:].set_visible(False)
        each.tick_params(which="both", length=0, labelsize=9)
