"""What a launcher is told, against the cubin that ptxas makes."""

import struct

import pytest
from support import codes, kernel, needs_ptxas, run

from nvptx_isel import CompileError, compile_ir

PARAMETERS = (
    "i8 %a, ptr byval([128 x i8]) align 64 %m, i1 %b, <3 x float> %v, half %h, p3 %s, { i8, i64 } %p, i128 %w"
)
SPILLING = kernel(
    *(f"%v{n} = load volatile <2 x i64>, p1 %g" for n in range(40)),
    *(f"store volatile <2 x i64> %v{n}, p1 %g" for n in range(40)),
    "store volatile i8 0, p3 @tile",
)


def parameters_in(cubin):
    """The offset and size of each parameter, from the records of `.nv.info.k`."""
    start, stride, count, names = struct.unpack_from("<Q10x3H", cubin, 0x28)
    sections = [struct.unpack_from("<I20x2Q", cubin, start + n * stride) for n in range(count)]
    at, size = next(s[1:] for s in sections if cubin.startswith(b".nv.info.k\0", sections[names][1] + s[0]))
    found, end = {}, at + size
    while at < end:
        kind, attribute, length = struct.unpack_from("<BBH", cubin, at)
        if attribute in (0x17, 0x45):
            ordinal, offset, bits = struct.unpack_from("<4xHHI", cubin, at + 4)
            found[ordinal] = offset, bits >> 18 if attribute == 0x17 else bits & 0xFFFF
        at += 4 + (length if kind == 4 else 0)
    return [found[ordinal] for ordinal in sorted(found)]


@needs_ptxas
@pytest.mark.parametrize("cpu", ["sm_75", "sm_89", "sm_90a", "sm_100f", "sm_107f", "sm_120"])
@pytest.mark.parametrize("more", ["", ", ptr byval([5000 x i8]) align 128 %large"])
@pytest.mark.parametrize("short_ptr", [False, True])
def test_the_offsets_are_those_of_the_cubin(cpu, more, short_ptr):
    result = compile_ir(kernel(parameters=PARAMETERS + more), cpu, short_ptr=short_ptr)
    assert [(p.offset, p.size) for p in result.launches["k"].parameters] == parameters_in(result.cubin())


@needs_ptxas
def test_each_kernel_has_its_own_memory_and_bounds():
    head = (
        "@dynamic = external addrspace(3) global [0 x i8], align 16\n"
        "define void @helper() noinline { store volatile i8 0, p3 @bar store volatile i8 0, p3 "
        "@dynamic ret void }\n"
        'define ptx_kernel void @other() "nvvm.maxntid"="32,2" { ret void }\n'
    )
    bounds = '"nvvm.reqntid"="128" "nvvm.cluster_dim"="2,1,1" '
    result = compile_ir(
        kernel("store volatile i8 0, p3 @tile", "call void @helper()", head=head, attributes=bounds), "sm_90"
    )
    facts = {name: (*list(vars(launch).values())[1:],) for name, launch in result.launches.items()}
    assert facts["other"] == (0, False, None, (32, 2, 1), None)
    assert facts["k"][1:] == (True, (128, 1, 1), None, (2, 1, 1))
    assert facts["k"][0] == result.assemble().kernels["k"].shared_bytes


@needs_ptxas
def test_assembling_gives_registers_spills_and_warnings():
    result = compile_ir(SPILLING, "sm_90")
    free, tight = result.assemble(), result.assemble(["--maxrregcount=32", "--warn-on-spills"])
    assert free.data == result.cubin()
    assert (free.kernels["k"].spill_bytes, free.kernels["k"].shared_bytes, free.diagnostics) == (0, 8192, ())
    assert free.kernels["k"].registers > tight.kernels["k"].registers == 32
    assert tight.kernels["k"].spill_bytes > 0
    assert [(d.code, "spill" in d.message) for d in tight.diagnostics] == [("ptxas-warning", True)]
    with pytest.raises(CompileError, match="nonsense"):
        result.assemble("--nonsense")


@needs_ptxas
@pytest.mark.parametrize(
    ("flag", "status", "said"),
    [("-w", 0, ""), ("-O2", 0, "[ptxas-warning]"), ("-Werror", 1, "[ptxas-warning]")],
)
def test_the_command_passes_options_to_ptxas(flag, status, said, tmp_path):
    options = "-Xptxas", "--maxrregcount=32,--warn-on-spills"
    result = run("-mcpu=sm_90", "--emit=cubin", *options, flag, "-o", tmp_path / "k.cubin", stdin=SPILLING)
    assert (result.returncode, (tmp_path / "k.cubin").exists()) == (status, not status)
    assert said in result.stderr
    assert bool(said) == bool(result.stderr)


@needs_ptxas
def test_ptxas_can_still_raise_a_version_that_was_left_open():
    source = kernel('call void asm sideeffect "{ .reg .b$0 wide; }", "n"(i32 128)')
    assert compile_ir(source, "sm_90").ptx_version == "7.8"
    assert compile_ir(source, "sm_90").cubin().startswith(b"\x7fELF")
    assert codes(source, "sm_90", lambda *given, **options: compile_ir(*given, ptx=78).assemble()) == [
        "ptxas"
    ]
