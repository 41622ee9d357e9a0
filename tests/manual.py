"""The pages of a manual, and how their Python is run."""

import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parent.parent


def pages_of(root):
    return [root / "README.md", *sorted(root.glob("docs/*.md"))]


def script_of(page):
    """The page's Python blocks as one program, each line at its number on the page."""
    lines, margin = [], None
    for line in page.read_text(encoding="utf-8").splitlines():
        is_fence = line.lstrip().startswith("```")
        lines.append("" if is_fence or margin is None else line[margin:])
        if is_fence:
            margin = line.index("`") if line.strip() == "```python" else None
    return "\n".join(lines)


def run_source(source, script, tree=ROOT):
    """Run a script in its folder, with the ngjit of `tree` rather than one that is installed."""
    script.write_text(source, encoding="utf-8")
    path = os.pathsep.join(filter(None, [str(tree), os.environ.get("PYTHONPATH")]))
    return subprocess.run(
        [sys.executable, script],
        cwd=script.parent,
        env=os.environ | {"PYTHONPATH": path},
        capture_output=True,
        text=True,
    )


def run_blocks(page, folder):
    return run_source(script_of(page), folder / f"{page.name}.py")
