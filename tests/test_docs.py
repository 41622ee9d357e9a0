"""The manual's Python runs, its IR is current, and its links and paths lead somewhere."""

import re

import pytest
from manual import ROOT, pages_of, run_blocks, script_of

from ngjit.passes.pipeline import PASSES
from tools import ir_listings

README = ROOT / "README.md"
PAGES = pages_of(ROOT)
FOLDERS = (".ci", "bench", "docs", "examples", "ngjit", "tests", "tools")


def name_of(page):
    return page.name


@pytest.mark.parametrize("page", [page for page in PAGES if script_of(page).strip()], ids=name_of)
def test_python_blocks_run(page, tmp_path):
    done = run_blocks(page, tmp_path)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_to_files(page):
    prose = re.sub(r"```.*?```|`[^`]*`", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)
    links = re.findall(r"\]\((?!https?:)([^)#]+)", prose)
    assert [link for link in links if not (page.parent / link).exists()] == []


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_to_headings(page):
    links = re.findall(r"\]\((?!https?:)([^)#]*)#([^)]+)", page.read_text(encoding="utf-8"))
    assert [
        link for link in links if link[1] not in anchors_of(page.parent / (link[0] or page))
    ] == []


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_no_merge_conflict_is_left(page):
    assert not re.search(r"^(<{7}|>{7}) ", page.read_text(encoding="utf-8"), re.MULTILINE)


def anchors_of(page):
    headings = re.findall(r"^#+ (.+)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings}


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_quoted_paths_exist(page):
    """A path is written from the root of the repository."""
    prose = re.sub(r"```.*?```", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)
    paths = [each for each in re.findall(r"`([\w./-]+)`", prose) if is_path(each)]
    assert [path for path in paths if not (ROOT / path).exists()] == []


def is_path(word):
    """A source file, or anything under a folder of the repository or of the package."""
    first, slash, _ = word.partition("/")
    is_in_folder = slash and (first in FOLDERS or (ROOT / "ngjit" / first).is_dir())
    return is_in_folder or word.endswith((".py", ".mlir", ".toml", ".sh"))


@pytest.mark.parametrize("page", ir_listings.PAGES, ids=name_of)
def test_ir_listings_are_current(page):
    text = page.read_text(encoding="utf-8")
    assert text.count("```mlir") == len(ir_listings.LISTING.findall(text)) > 0
    assert ir_listings.regenerated(text) == text, "run python tools/ir_listings.py"


def test_every_pass_is_described():
    text = "".join(page.read_text(encoding="utf-8") for page in ir_listings.PAGES)
    assert [name for name in PASSES if f"`{name}`" not in text] == []


def test_the_readme_lists_every_page():
    text = README.read_text(encoding="utf-8")
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in text] == []
