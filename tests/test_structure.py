"""The rules of the source's layout that import-linter cannot state."""

import ast
from pathlib import Path

import pytest

import ngjit

SOURCE = Path(ngjit.__file__).parent
FOLDERS = sorted({path.parent for path in SOURCE.rglob("*.py")})
MAX_MODULES = 20
RAW_EDITS = {
    *("erase", "replace_all_uses_with", "replace_all_uses_except", "move_before", "move_after"),
    *("detach_from_parent", "append_to", "set_type"),
}


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda each: str(each.relative_to(SOURCE)))
def test_a_folder_is_small_and_everything_in_it_says_its_job(folder):
    modules = list(folder.glob("*.py"))
    assert folder / "__init__.py" in modules and len(modules) <= MAX_MODULES + 1
    assert [each.name for each in modules if not ast.get_docstring(parsed(each))] == []


def parsed(path):
    return ast.parse(path.read_text())


def is_raw_edit(node):
    match node:
        case ast.Call(func=ast.Attribute(attr=name)):
            return name in RAW_EDITS
        case ast.Subscript(value=ast.Attribute(attr="operands"), ctx=ast.Store()):
            return True
    return False


def test_ir_is_edited_only_through_the_functions_that_invalidate_analyses():
    editors = {
        str(path.relative_to(SOURCE))
        for path in SOURCE.rglob("*.py")
        if any(map(is_raw_edit, ast.walk(parsed(path))))
    }
    assert editors == {"ir/editing.py"}
