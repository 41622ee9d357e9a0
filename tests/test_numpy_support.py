"""docs/numpy-support.md says what the registry says."""

import inspect

import numpy as np

from ngjit.frontend.recording.registry import FUNCTIONS
from tools import numpy_support as tool


def test_the_tables_are_current():
    written = tool.PAGE.read_text(encoding="utf-8").partition(tool.MARKER)[2]
    documented = tool.read_tables(written)
    # Another NumPy may lack names or add some. Only those that have a rule must be listed.
    current = {
        name: how
        for name, how in tool.current_support().items()
        if name in documented or how == tool.COMPILED
    }
    assert tool.tables(documented | current) == written, "run python tools/numpy_support.py"


def test_the_functions_that_programs_lean_on_are_compiled():
    names = """
        cumsum cumprod diff gradient average ptp count_nonzero trace nansum nanprod nanmean nanvar
        nanstd nanmin nanmax nanargmin nanargmax nancumsum nancumprod allclose isclose nan_to_num
        round fix select interp searchsorted polyval convolve correlate cross einsum tensordot
        outer inner vecdot stack hstack vstack split tile repeat roll flip pad squeeze expand_dims
        moveaxis broadcast_to ravel copy diag diagonal triu tril array asarray ndarray ones eye tri
        arange linspace meshgrid mgrid ogrid indices ndindex take take_along_axis bincount
    """
    support = tool.current_support()
    assert {support["np", name] for name in names.split()} == {tool.COMPILED}


def test_rules_take_numpys_positional_arguments_in_numpys_order():
    def positional(function):
        parameters = inspect.signature(function).parameters.values()
        return [each.name for each in parameters if each.kind is each.POSITIONAL_OR_KEYWORD]

    functions = [each for each in FUNCTIONS if type(each) is type(np.sum)]
    assert len(functions) > 100
    for function in functions:
        if inspect.isfunction(function.__wrapped__):  # older NumPy has no signatures for C code
            ours, theirs = positional(FUNCTIONS[function]), positional(function)
            assert ours[: len(theirs)] == theirs[: len(ours)], function
