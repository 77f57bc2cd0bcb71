"""Small modules compute what the LangRef says, from our own worker and from lowered IR alike."""

import numpy as np
import pytest
from differential import by_stock_llvm
from support import assemble, diagnose, needs_ptxas

from nvptx_isel import compile_ir, lower_ir
from nvptx_isel.emulator import run

pytestmark = needs_ptxas
TINY = np.float32(2.0**-140)
FLUSH = '"denormal-fp-math-f32"="preserve-sign,preserve-sign"'


def kernel(*lines, head="", attributes="", parameters=""):
    body = "".join(f"  {line}\n" for line in lines)
    kernel = f"define ptx_kernel void @k(ptr addrspace(1) %p{parameters}) {attributes}"
    return f"{head}\n{kernel} {{\n{body}  ret void\n}}\n"


@pytest.fixture(params=["compiled", "lowered"])
def leaves(request, tmp_path):
    def check(source, before, after, *more, launch=None, **options):
        if request.param == "compiled":
            ptx = compile_ir(source, "sm_90", **options).ptx
        else:
            ptx = by_stock_llvm(lower_ir(source, "sm_90", **options).ir, "sm_90", 2)
        assemble(ptx, tmp_path)
        data = before.copy()
        assert not run(ptx, [data, *more], strict=True, **launch or {}).diagnostics
        assert data.tobytes() == np.array(after, before.dtype).tobytes(), data

    return check


def mapping(type_, *lines, **keywords):
    """A kernel that loads `%x` and stores `%r`."""
    load = f"%x = load {type_}, ptr addrspace(1) %p"
    return kernel(load, *lines, f"store {type_} %r, ptr addrspace(1) %p", **keywords)


def test_an_alias_of_an_alias_is_the_type_itself(leaves):
    head = "%Bit = type i1\n%Flag = type %Bit\n%Real = type float"
    source = mapping(
        "%Real", "%b = fptoui %Real %x to %Flag", "%r = select i1 %b, %Real 5.0, float 6.0", head=head
    )
    leaves(source, np.float32([1]), [5])


@pytest.mark.parametrize(
    ("mode", "after"),
    [
        ("ieee,ieee", -(2.0**-40)),
        ("preserve-sign,ieee", -(2.0**-40)),
        ("ieee,preserve-sign", -0.0),
        ("preserve-sign,preserve-sign", -0.0),
        ("positive-zero,positive-zero", 0.0),
        ("preserve-sign,positive-zero", 0.0),
    ],
)
def test_a_denormal_input_follows_the_mode_of_inputs(leaves, mode, after):
    source = mapping(
        "float", "%r = fmul float %x, 0x4630000000000000", attributes=f'"denormal-fp-math"="{mode}"'
    )
    leaves(source, -np.float32([TINY]), [after])


def test_the_option_for_every_type_flushes_doubles(leaves):
    source = mapping("double", "%r = fmul double %x, 0x4630000000000000")
    leaves(source, np.float64([5e-324]), [0], denormal_fp_math="preserve-sign")


@pytest.mark.parametrize("line", ["%r = fneg float %x", "%r = call float @llvm.fabs.f32(float %x)"])
def test_a_change_of_sign_flushes_nothing(leaves, line):
    leaves(mapping("float", line, attributes=FLUSH), -np.float32([TINY]), [TINY])


@pytest.mark.parametrize("type_", ["half", "bfloat"])
def test_flushing_floats_leaves_halves_alone(leaves, type_):
    leaves(mapping(type_, f"%r = fadd {type_} %x, %x", attributes=FLUSH), np.uint16([3]), [6])


def test_an_atomic_sum_warns_of_flushing_or_keeps_denormals(leaves):
    line = "%old = atomicrmw fadd ptr addrspace(1) %p, float 0x3730000000000000 monotonic"
    assert [(one.code, one.line) for one in diagnose(kernel(line))] == [("atomic-denormals", 3)]
    assert not diagnose(kernel(line, attributes=FLUSH))
    assert not diagnose(kernel(f"{line}, !atomic.ignore.denormal.mode !{{}}"))
    assert not diagnose(kernel(line), allow_ftz_atomics=False)
    leaves(kernel(line), np.float32([TINY]), [2 * TINY], allow_ftz_atomics=False)


@pytest.mark.parametrize(
    ("line", "before", "after"),
    [
        ("atomicrmw fmax ptr addrspace(1) %p, float 3.0 monotonic", np.float32([1]), [3]),
        ('atomicrmw nand ptr addrspace(1) %p, i32 -1 syncscope("device") acq_rel', np.int32([5]), [~5]),
        ("atomicrmw add ptr addrspace(1) %p, i8 1 monotonic", np.uint8([1, 2, 3, 4]), [100, 2, 3, 4]),
        ("atomicrmw add ptr addrspace(1) %p, i128 1 monotonic", np.int64([-1, 0]), [98, 1]),
        (
            "atomicrmw add ptr addrspace(1) %p, <2 x i16> <i16 -1, i16 2> seq_cst",
            np.int16([0, 0]),
            [-99, 198],
        ),
        ("cmpxchg ptr addrspace(1) %p, i8 1, i8 9 monotonic monotonic", np.uint8([1, 2, 3, 4]), [9, 2, 3, 4]),
    ],
)
def test_a_loop_of_swaps_does_not_race(leaves, line, before, after):
    leaves(kernel(f"%old = {line}"), before, after, launch={"grid": 3, "block": 33})


@pytest.mark.parametrize(
    ("use", "after"),
    [
        ("%old = atomicrmw add ptr %copy, i32 2 monotonic %x = load i32, ptr %copy", 9),
        ("%same = freeze ptr %copy %x = load i32, ptr %same", 7),
        ("%address = ptrtoaddr ptr %copy to i64 %low = trunc i64 %address to i32 %x = and i32 %low, 3", 0),
    ],
)
def test_each_thread_has_its_own_byval_parameter(leaves, use, after):
    source = kernel(use, "store i32 %x, ptr addrspace(1) %p", parameters=", ptr byval(i32) align 4 %copy")
    leaves(source, np.int32([-1]), [after], np.int32(7).tobytes())


@pytest.mark.parametrize("type_", ["{ ptr addrspace(1), i64 }", "<{ ptr addrspace(1), i64, i8 }>"])
@pytest.mark.parametrize("linkage", ["", "internal"])
def test_globals_may_point_round_a_circle(leaves, type_, linkage):
    def contents(other, number):
        members = f"ptr addrspace(1) {other}, i64 {number}"
        return f"{type_} <{{ {members}, i8 0 }}>" if "<" in type_ else f"{type_} {{ {members} }}"

    head = f"@a = {linkage} addrspace(1) global {contents('@b', 7)}, align 8\n"
    head += f"@b = addrspace(1) global {contents('@a', 20)}, align 8"
    source = kernel(
        "%b = load volatile ptr addrspace(1), ptr addrspace(1) @a",
        "%a = load volatile ptr addrspace(1), ptr addrspace(1) %b",
        "%at = getelementptr i8, ptr addrspace(1) %a, i32 8",
        "%x = load i64, ptr addrspace(1) %at",
        "store i64 %x, ptr addrspace(1) %p",
        head=head,
    )
    leaves(source, np.int64([0]), [7])


def test_a_circle_of_internal_globals_is_refused_on_its_line():
    source = "@a = internal global ptr @b\n@b = internal global ptr @a\n"
    assert [(one.code, one.line) for one in diagnose(source, function=compile_ir)] == [("unsupported", 1)]


@pytest.mark.parametrize("head", ["@a = global ptr @b\n@b = global ptr @a", "@a = internal constant ptr @a"])
def test_a_circle_in_the_generic_space(head, tmp_path):
    assemble(compile_ir(kernel("store ptr @a, ptr addrspace(1) %p", head=head), "sm_90").ptx, tmp_path)
