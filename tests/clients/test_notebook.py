import nbformat
from nbclient import NotebookClient

CELLS = {
    "set-up": "import numpy as np\nfrom ngjit import ngjit\nx = np.array([1.0, -2.0, 3.0])",
    "helper": "def weight(value):\n    return 2 * value",
    "first": """
%env AN_IPYTHON_MAGIC=1
@ngjit
def total(x):
    result = 0.0
    for value in x:
        if value > 0:
            result += weight(value)
    return result

float(total(x))""",
    "new helper": "def weight(value):\n    return 10 * value\n\nfloat(total(x))",
    "redefined": """
@ngjit
def total(x):
    result = 0.0
    for value in x:
        if value < 0:
            result += weight(value)
    return result

float(total(x))""",
    "explain": "total.explain(x)",
    "unsupported": """
@ngjit
def positives(x):
    found = []
    for value in x:
        if value > 0:
            found.append(object())
    return found

positives(x)""",
}


def test_a_real_kernel_follows_redefinitions(tmp_path, monkeypatch):
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    notebook = nbformat.v4.new_notebook(cells=[*map(nbformat.v4.new_code_cell, CELLS.values())])
    NotebookClient(notebook, timeout=600, startup_timeout=600, allow_errors=True).execute()
    last = {
        name: cell.outputs[-1]
        for name, cell in zip(CELLS, notebook.cells, strict=True)
        if cell.outputs
    }
    assert [name for name in last if last[name].output_type == "error"] == ["unsupported"], last
    totals = [last[name].data["text/plain"] for name in ("first", "new helper", "redefined")]
    assert totals == ["8.0", "40.0", "-20.0"]
    assert "total" in last["explain"].data["text/html"]
    assert last["unsupported"].ename == "UnsupportedError"
    assert "append" in last["unsupported"].evalue
