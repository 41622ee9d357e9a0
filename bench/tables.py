"""Figures as text, in Markdown tables that also read well in a terminal."""


def duration(seconds):
    for unit, size in (("s", 1), ("ms", 1e-3), ("µs", 1e-6)):
        if seconds >= 0.9995 * size:  # what rounds to 1000 belongs to the larger unit
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds / 1e-9:.3g} ns"


def size(byte_count):
    for unit, bytes_in_unit in (("MiB", 1 << 20), ("KiB", 1 << 10)):
        if byte_count >= bytes_in_unit:
            return f"{byte_count / bytes_in_unit:.1f} {unit}"
    return f"{byte_count} B"


def times(ratio):
    return "" if ratio is None else f"{ratio:.2f}x" if ratio < 100 else f"{ratio:.0f}x"


def cell(measurement, attribute="seconds"):
    """A time, or the word for why there is none."""
    if measurement is None:
        return ""
    return measurement.failure or duration(getattr(measurement, attribute))


def table(header, rows):
    """The first column is aligned to the left and the others to the right."""
    lines = [[str(each) for each in line] for line in (header, *rows)]
    widths = [max(3, *map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])])
    padded = ([line[0].ljust(widths[0]), *map(str.rjust, line[1:], widths[1:])] for line in lines)
    return "\n".join(f"| {' | '.join(line)} |" for line in padded)
