"""What LLVM is and is not allowed to do to a program."""

import re

import pytest
from runtime.processes import needs_proc, resident_bytes

from ngjit import CompilerError
from ngjit.contract.abi import SCHEDULED
from ngjit.runtime import codegen
from ngjit.runtime.linker import Library
from ngjit.target import named_target

LOOP = """
define internal double @axpy(double %a, double %x) alwaysinline {
  %product = fmul double %a, %x
  %sum = fadd double %product, 1.0
  ret double %sum
}
define void @f(ptr noalias %x, double %a, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [0, %entry], [%next, %loop]
  %at = getelementptr double, ptr %x, i64 %i
  %old = load double, ptr %at
  %new = call double @axpy(double %a, double %old)
  store double %new, ptr %at
  %next = add nsw i64 %i, 1
  %more = icmp slt i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}
"""
WIDE = """
define void @f(ptr %x) {
  %old = load <8 x double>, ptr %x
  %new = fmul <8 x double> %old, %old
  store <8 x double> %new, ptr %x
  ret void
}
"""


@pytest.mark.parametrize("opt_level", range(4))
@pytest.mark.parametrize("has_scalar_loops", [False, True])
def test_only_scalar_loops_are_vectorised_and_helpers_are_always_inlined(
    opt_level, has_scalar_loops
):
    text = codegen.optimised_ir(LOOP, named_target("avx2"), opt_level, has_scalar_loops)
    assert ("<4 x double>" in text) == (has_scalar_loops and opt_level >= 2)
    assert "call double @axpy" not in text


@pytest.mark.parametrize("cpu", ["avx2", "avx512", "neon"])
def test_nothing_is_contracted(cpu):
    text = codegen.assembly(LOOP, named_target(cpu), 3, True)
    assert "mul" in text and not re.search("fmadd|fmla", text)


def test_avx512_vectors_stay_whole():
    target = named_target("avx512")
    assert "ymm" not in codegen.assembly(WIDE, target, 3, False)
    assert "zmm" in codegen.assembly(LOOP, target, 3, True)


def test_bad_ir_is_our_error():
    with pytest.raises(CompilerError) as caught:
        codegen.object_code("define nonsense", named_target("host"), 3, False)
    assert (caught.value.stage, caught.value.ir) == ("llvm", "define nonsense")


def test_code_for_another_architecture_is_not_run():
    host = named_target("host")
    codegen.require_runnable(host)
    with pytest.raises(RuntimeError, match="NGJIT_CPU"):
        codegen.require_runnable(named_target("neon" if "x86" in host.triple else "sse"))


@needs_proc
def test_compiling_and_linking_leak_little():
    def resident_after(rounds):
        for _ in range(rounds):
            Library(codegen.object_files(WIDE, named_target("host"), 3, False), {}, ["f"])
        return resident_bytes()

    before = resident_after(20)
    assert (resident_after(100) - before) / 100 < 20_000  # an undisposed pass manager is 55 KB


def test_a_scheduled_kernel_is_spared_the_passes_that_the_loops_beside_it_get():
    kernel = LOOP[LOOP.index("define void") :].replace("void @f", "internal void @kernel")
    kernel = kernel.replace("%n) {", f'%n) noinline "{SCHEDULED}" {{')
    caller = LOOP.replace("done:", "done:\n  call void @kernel(ptr %x, double %a, i64 %n)")
    text = codegen.optimised_ir(caller + kernel, named_target("avx2"), 3, True)
    bodies = dict(re.findall(r"^define [^@]*@(\w+)(.*?)^}", text, re.MULTILINE | re.DOTALL))
    assert "x double>" in bodies["f"] and "x double>" not in bodies["kernel"]
    assert "define internal void @kernel" in text and "optnone" not in text
