"""`linalg.map` to `linalg.generic`, from IR to IR."""

import numpy as np
import pytest
from mlir import ir
from passes.structure import TARGET, names

from ngjit.ir.context import ir_session
from ngjit.ir.operations import body, children, walk
from ngjit.options import Options
from ngjit.passes.lower.generic import run as map_to_generic
from ngjit.passes.settings import Settings

SUM = "%r = arith.addf %x, %y : f32"
CONSTANT = "%r = arith.constant 7.0 : f32"
FROM_INDEX = """
    %i = linalg.index 1 : index
    %n = arith.index_cast %i : index to i64
    %r = arith.sitofp %n : i64 to f32
"""


def map_of(kind, inputs, text):
    shaped = f"{kind}<3x5xf32>"
    ins, items = (f"ins(%a, %b : {shaped}, {shaped})", "%x: f32, %y: f32, ") if inputs else ("", "")
    name, result, end = (
        ("%m = ", f"-> {shaped}", f"%m : {shaped}") if kind == "tensor" else ("",) * 3
    )
    return f"""
    func.func @f(%a: {shaped}, %b: {shaped}, %c: {shaped}) {result} {{
      {name}linalg.map {ins} outs(%c : {shaped}) ({items}%old: f32) {{
        {text}
        linalg.yield %r : f32
      }}
      return {end}
    }}"""


@pytest.mark.parametrize("kind", ["tensor", "memref"])
@pytest.mark.parametrize(("inputs", "text"), [(2, SUM), (0, CONSTANT), (0, FROM_INDEX)])
def test_a_map_becomes_a_parallel_generic_with_the_same_body(kind, inputs, text):
    with ir_session():
        module = ir.Module.parse(map_of(kind, inputs, text))
        before = [op.name for op in children(body(walk(module.operation, "linalg.map")[0]))]
        map_to_generic(module, Settings(Options(), TARGET))
        assert module.operation.verify()
        (generic,) = walk(module.operation, "linalg.generic", "linalg.map")
        assert generic.name == "linalg.generic"
        maps = [each.value for each in generic.attributes["indexing_maps"]]
        assert maps == [ir.AffineMap.get_identity(2)] * (inputs + 1)
        assert all("parallel" in str(each) for each in generic.attributes["iterator_types"])
        assert [op.name for op in children(body(generic))] == before
        assert len(generic.results) == (kind == "tensor")


def test_no_map_and_no_array_operation_of_ng_outlives_the_generic_stage():
    def program(a):
        return (a @ a + 1).argmax(axis=0)

    a = np.ones((12, 12))
    assert {"linalg.map", "ng.dot", "ng.argmax"} <= set(names("traced", program, a))
    assert {"linalg.map", "ng.dot", "ng.argmax"}.isdisjoint(names("generic", program, a))
