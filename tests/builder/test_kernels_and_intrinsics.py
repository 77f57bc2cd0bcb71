"""call_intrinsic, the helpers round it, and the pipeline that is written with them."""

import re
from array import array

import pipeline
import pytest
import run_on_gpu
from llvmlite import ir
from measure_protocol import STEPS, sync_codes, without
from support import body_of, needs_ptxas

from nvptx_isel import UsageError, compile_ir, describe_intrinsic, list_intrinsics
from nvptx_isel.builder import (
    TENSOR_MAP,
    call_intrinsic,
    define_kernel,
    inline_ptx,
    shared_array,
    wait_barrier,
)
from nvptx_isel.builder.values import named_type

I32, I64 = ir.IntType(32), ir.IntType(64)


@pytest.fixture
def builder():
    kernel = define_kernel(
        ir.Module(), "k", [TENSOR_MAP, ir.PointerType(addrspace=1), I32], threads=(32, 2), cluster=2
    )
    return ir.IRBuilder(kernel.append_basic_block())


def compiled(builder, cpu="sm_107a", **options):
    builder.ret_void()
    return compile_ir(builder.module, cpu, ignore="sync", **options)


def test_the_helpers_make_a_kernel_that_can_be_launched(builder):
    barrier = shared_array(builder.module, "barrier", I64, 1, align=8)
    call_intrinsic(builder, "mbarrier.init", barrier, 1, layout="v1")
    call_intrinsic(
        builder, "s2g.tile.2d", shared_array(builder.module, "rest", I32), builder.function.args[0], [1, 2], 0
    )
    wait_barrier(builder, barrier, 0)
    result = compiled(builder, werror=True)
    launch = result.launches["k"]
    assert (launch.required_threads, launch.cluster, launch.static_shared, launch.has_dynamic_shared) == (
        (32, 2, 1),
        (2, 1, 1),
        8,
        True,
    )
    assert (launch.parameters[0].size, launch.parameters[0].align) == (128, 64)
    assert re.search(
        r"(?s)mbarrier\.init\.layout::v1\.shared.*(\$L__BB\w+):[^$]*try_wait\.parity[^$]*bra\s+\1", result.ptx
    )
    assert "__local_depot" not in result.ptx


def test_every_family_can_be_called_by_its_name(builder):
    families = {intrinsic.family: intrinsic for intrinsic in list_intrinsics()}
    for intrinsic in families.values():
        operands = [ir.Constant(named_type(p.type), None) for p in intrinsic.parameters if not p.range]
        immediates = describe_intrinsic(intrinsic.name)[0].forms[0].immediates
        call = call_intrinsic(builder, intrinsic.name, *operands, **immediates)
        assert (call.callee.name, str(call.type).replace(" ", "")) == (
            intrinsic.name,
            intrinsic.returns.replace(" ", ""),
        )
    assert len(families) > 100


def test_immediates_by_name_by_label_and_in_their_place(builder):
    for rounding in 0, "rz":
        builder.store(
            call_intrinsic(
                builder,
                "fadd",
                builder.sitofp(builder.function.args[2], ir.FloatType()),
                2.5,
                rounding=rounding,
            ),
            builder.function.args[1],
        )
    call_intrinsic(builder, "bulk.wait.group", pending=3)
    call_intrinsic(builder, "mbarrier.init.p3", shared_array(builder.module, "b", I64, 1), 1, 1)
    assert re.findall(r"add\.rz\.f32|wait_group\s+3|layout::v1", compiled(builder).ptx)[-3:] == [
        "add.rz.f32",
        "wait_group \t3",
        "layout::v1",
    ]


@pytest.mark.parametrize(
    ("misuse", "words"),
    [
        (lambda b: call_intrinsic(b, "mbarrier.innit"), "did you mean"),
        (lambda b: call_intrinsic(b, "wait.group", 0), "ambiguous"),
        (lambda b: call_intrinsic(b, "nanosleep"), r"signature is llvm.nvvm.nanosleep\(i32"),
        (lambda b: call_intrinsic(b, "nanosleep", b.function.args[1]), "must be i32"),
        (lambda b: call_intrinsic(b, "nanosleep", 1 << 40), "does not fit"),
        (lambda b: call_intrinsic(b, "nanosleep", 1, mode=2), "no immediate mode"),
        (lambda b: call_intrinsic(b, "mbarrier.init", b.function.args[1], 1, layout="v2"), "layout takes"),
        (lambda b: call_intrinsic(b, "bulk.wait.group", b.function.args[2]), "must be a constant"),
        (lambda b: call_intrinsic(b, "tcgen05.wait.ld", cpu="sm_90a"), "-mcpu=sm_100f"),
        (lambda b: wait_barrier(b, b.function.args[1], 0), "addrspace"),
        (lambda b: shared_array(b.module, "k", I32, 1), "has it already"),
        (lambda b: shared_array(b.module, "s", I32, 1, align=24), "power of two"),
        (lambda b: define_kernel(b.module, "j", [], threads=(64, 32)), "at most 1024"),
    ],
)
def test_misuse_is_reported_at_the_call_and_emits_nothing(builder, misuse, words):
    before = str(builder.module)
    with pytest.raises(UsageError, match=words):
        misuse(builder)
    assert str(builder.module) == before


@pytest.mark.parametrize("lists", ["write", "read_write"])
def test_an_output_never_shares_a_register_with_an_input_that_is_read_later(builder, lists):
    entry, loop, end = builder.block, builder.append_basic_block(), builder.append_basic_block()
    builder.branch(loop)
    builder.position_at_end(loop)
    value = builder.phi(I32)
    out, operands = ("{$w0}", {"write": [I32]}) if lists == "write" else ("{$rw0}", {"read_write": [value]})
    (new,) = inline_ptx(
        builder, f"mov.b32 {out}, 1; add.s32 {out}, {out}, {{$r0}};", read=[value], **operands
    )
    value.add_incoming(builder.function.args[2], entry)
    value.add_incoming(new, loop)
    builder.cbranch(builder.icmp_signed("<", new, I32(9)), loop, end)
    builder.position_at_end(end)
    written, read = re.search(r"add\.s32 (%r\d+), %r\d+, (%r\d+);", body_of(compiled(builder).ptx)).groups()
    assert written != read


@needs_ptxas
@pytest.mark.parametrize("cpu", ["sm_90a", "sm_107f"])
@pytest.mark.parametrize("optimize", [False, True])
def test_the_pipeline_gets_no_warning_and_assembles(cpu, optimize):
    result = compile_ir(pipeline.build(cpu), cpu, optimize=optimize)
    cubin = result.assemble()
    assert result.diagnostics == cubin.diagnostics == ()
    assert cubin.kernels["add_one"].shared_bytes == result.launches["add_one"].static_shared


@pytest.mark.parametrize("step", STEPS)
def test_the_pipeline_without_a_step_gets_a_warning(step):
    text = "; FLAGS: -mcpu=sm_90a\n" + re.sub(r'@"(llvm[^"]*)"', r"@\1", str(pipeline.build("sm_90a")))
    assert (bool(sync_codes(text)), bool(sync_codes(without(text, step)))) == (False, True)


def test_the_launcher_packs_by_the_offsets_and_counts_wrong_elements():
    launch = compile_ir(pipeline.build("sm_90a"), "sm_90a").launches["add_one"]
    packed = run_on_gpu.packed(launch, [b"a" * 128, b"b" * 128, b"1234"])
    assert [packed.index(first) for first in (b"a", b"b", b"1")] == [p.offset for p in launch.parameters]
    source, before = (array("I", [value] * run_on_gpu.PITCH).tobytes() for value in (2**32 - 1, 7))
    right = bytes(4 * run_on_gpu.COLUMNS) + before[4 * run_on_gpu.COLUMNS :]
    assert [run_on_gpu.wrong_elements(source, before, after, 1) for after in (right, before)] == [
        0,
        run_on_gpu.COLUMNS,
    ]


@pytest.mark.parametrize(
    ("name", "operands"), [("setmaxnreg.inc.sync.aligned.u32", []), ("fadd.f32", [1.0, 2.0])]
)
def test_an_immediate_that_says_something_cannot_be_left_out(name, operands):
    builder = ir.IRBuilder(define_kernel(ir.Module(), "k", []).append_basic_block())
    with pytest.raises(UsageError, match="it takes"):
        call_intrinsic(builder, name, *operands)
