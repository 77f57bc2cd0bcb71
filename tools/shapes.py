"""Modules of any size, in shapes for which a careless pass takes more than linear time."""

from collections.abc import Callable, Iterable

_HEAD = "@smem = external addrspace(3) global [0 x i8], align 1024\n"
_LINE_TABLES = """
!llvm.dbg.cu = !{!0}
!0 = distinct !DICompileUnit(language: DW_LANG_C, file: !1, emissionKind: LineTablesOnly)
!1 = !DIFile(filename: "k.py", directory: "")
"""
_LOAD = "cp.async.bulk.shared::cta.global.mbarrier::complete_tx::bytes"
_SHARED = "ptr addrspace(3)"


def _kernel(lines: Iterable[str]) -> str:
    body = "".join(f"  {line}\n" for line in lines)
    return (
        f'{_HEAD}define ptx_kernel void @k(ptr %out, i32 %n) "nvvm.reqntid"="64" {{\n{body}  ret void\n}}\n'
    )


def _asm(template: str, offset: int = 0) -> str:
    address = f"{_SHARED} getelementptr (i8, {_SHARED} @smem, i32 {offset})"
    return f'call void asm sideeffect "{template}", "l,l"({address}, ptr %out)'


def _guarded(number: int, lines: Iterable[str]) -> list[str]:
    test = f"%has{number} = icmp ugt i32 %n, {number}"
    branch = f"br i1 %has{number}, label %then{number}, label %end{number}"
    return [test, branch, f"then{number}:", *lines, f"br label %end{number}", f"end{number}:"]


def guarded_stores(size: int) -> str:
    """guarded stores from a ring"""
    lines = []
    for number in range(size):
        fill = "cp.async.bulk.wait_group.read 1; st.shared.b32 [$0], 1; fence.proxy.async;"
        store = "cp.async.bulk.global.shared::cta.bulk_group [$1], [$0], 512; cp.async.bulk.commit_group;"
        lines += _guarded(number, [_asm(fill + store, 512 * (number % 2))])
    return _kernel([*lines, _asm("cp.async.bulk.wait_group 0;")])


def guarded_loads(size: int) -> str:
    """guarded loads with a barrier each"""
    lines = [
        *(_asm("mbarrier.init.shared.b64 [$0], 64;", 8 * number) for number in range(size)),
        _asm("bar.sync 0;"),
    ]
    for number in range(size):
        expect = "mbarrier.arrive.expect_tx.shared.b64 _, [$0], 16;"
        load = f"{_LOAD} [$0+{65536 + 8 * number}], [$1], 16, [$0];"
        wait = "{ .reg .pred p; L: mbarrier.try_wait.parity.shared.b64 p, [$0], 0; @!p bra L; }"
        lines += _guarded(number, [_asm(expect + load + wait, 8 * number)])
    return _kernel(lines)


def long_asm(size: int) -> str:
    """statements in one asm string"""
    return _kernel(
        [_asm("".join(f"mbarrier.init.shared.b64 [$0+{8 * number}], 1;" for number in range(size)))]
    )


def wide_call(size: int) -> str:
    """operands of a call that has a warning and no `!dbg`"""
    operands = f'"l{",r" * size}"({_SHARED} @smem{", i32 %n" * size})'
    return (
        _kernel([f'call void asm sideeffect "mbarrier.init.shared.b64 [$0], 0;", {operands}']) + _LINE_TABLES
    )


def many_warnings(size: int) -> str:
    """calls with a warning each"""
    return _kernel(_asm("mbarrier.init.shared.b64 [$0], 1;", 8 * number + 4) for number in range(size))


SHAPES: dict[Callable[[int], str], int] = {
    guarded_stores: 30,
    guarded_loads: 30,
    long_asm: 200,
    wide_call: 100,
    many_warnings: 100,
}
"""With the smaller of the two sizes at which each is timed."""
