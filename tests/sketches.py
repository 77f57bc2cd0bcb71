"""Turn a sketch of a kernel, as the manual shows them, into a module.

A line is PTX, which becomes one call of inline asm; or IR; or `if NAME {`, `loop {`, `} else {` or `}`.
"""

import re

from support import ROOT, diagnose

OPERANDS = {
    "bar": ("r", "ptr addrspace(3) @bar"),
    "other": ("r", "ptr addrspace(3) @other"),
    "tile": ("r", "ptr addrspace(3) @tile"),
    "mine": ("r", "ptr addrspace(3) %mine"),
    "stage": ("r", "ptr addrspace(3) %stage"),
    "ring": ("r", "ptr addrspace(3) %ring"),
    "anywhere": ("r", "i32 %anywhere"),
    "remote": ("r", "ptr addrspace(7) %remote"),
    "data": ("l", "ptr addrspace(1) %data"),
    "map": ("l", "ptr %map"),
    "phase": ("r", "i32 %phase"),
    "x": ("r", "i32 %tid"),
    "leader": ("b", "i1 %leader"),
    "consumer": ("b", "i1 %consumer"),
    "never": ("b", "i1 false"),
}
_NAME = re.compile(rf"(?<![\w.:%])({'|'.join(OPERANDS)})\b(?![.:])")
_HEAD = """\
@tile = internal addrspace(3) global [512 x i32] undef, align 128
@bar = internal addrspace(3) global [4 x i64] undef, align 8
@other = internal addrspace(3) global i64 undef, align 8
define ptx_kernel void @k(ptr %map, ptr addrspace(1) %data, i32 %n, i32 %anywhere) "nvvm.reqntid"="128" {
  %tid = call i32 @llvm.nvvm.read.ptx.sreg.tid.x() %leader = icmp eq i32 %tid, 0
  %consumer = icmp uge i32 %tid, 32
  %mine = getelementptr i32, ptr addrspace(3) @tile, i32 %tid %sometimes = icmp eq i32 %n, 7
  %remote = call ptr addrspace(7) @llvm.nvvm.mapa.shared.cluster(ptr addrspace(3) @tile, i32 1)
"""
FIRST_LINE = _HEAD.count("\n") + 1


def _asm(line):
    names = list(dict.fromkeys(_NAME.findall(line)))
    text = _NAME.sub(lambda name: f"${names.index(name[1])}", line)
    if "again" in text:
        text = f"again: {text}"
    letters = ",".join([*(OPERANDS[name][0] for name in names), "~{memory}"])
    arguments = ", ".join(OPERANDS[name][1] for name in names)
    return f'call void asm sideeffect "{{ .reg .pred p; .reg .b32 r; {text} }}", "{letters}"({arguments})'


def module(sketch):
    """Line N of the sketch, from 0, is line FIRST_LINE + N of the module."""
    lines, open_, globals_ = [], [], ""
    for n, line in enumerate(map(str.strip, sketch)):
        if line == "loop {":
            open_.append((n, "loop"))
            line = (
                f"br label %in{n} in{n}: br label %b{n} b{n}: %trip = phi i32 [0, %in{n}], [%next, %latch{n}]"
                " %phase = and i32 %trip, 1 %stage = getelementptr [1024 x i8], ptr addrspace(3) "
                "@tile, i32 %phase"
                " %ring = getelementptr i64, ptr addrspace(3) @bar, i32 %phase"
            )
        elif line.startswith("if "):
            open_.append((n, "if"))
            line = f"br i1 %{line.split()[1]}, label %b{n}, label %else{n} b{n}:"
        elif line == "} else {":
            at, _ = open_.pop()
            open_.append((at, "else"))
            line = f"br label %end{at} else{at}:"
        elif line.startswith("}"):
            at, kind = open_.pop()
            line = {
                "loop": f"br label %latch{at} latch{at}: %next = add i32 %trip, 1 %more = icmp slt i32 "
                "%next, "
                f"{line[1:] or '%n'} br i1 %more, label %b{at}, label %end{at} end{at}:",
                "if": f"br label %else{at} else{at}:",
                "else": f"br label %end{at} end{at}:",
            }[kind]
        elif re.match(r"@\w+ = ", line):
            globals_, line = f"{globals_}{line}\n", ""
        elif line.endswith(";"):
            line = _asm(line)
        lines.append(f"  {line}\n")
    return f"{_HEAD}{''.join(lines)}  ret void\n}}\n{globals_}"


def warnings(sketch, cpu="sm_90a", **options):
    """Each code, with the line of the sketch that it stands on."""
    found = diagnose(module(sketch), cpu, ignore=(), **options)
    return [(d.code, sketch[d.line - FIRST_LINE] if d.line >= FIRST_LINE else None) for d in found]


def protocol_examples():
    """The broken and the mended sketch under each heading of docs/protocol.md."""
    page = (ROOT / "docs" / "protocol.md").read_text("utf-8")
    blocks = re.findall(r"^### `([\w-]+)`\n[^#]*?```diff\n(.*?)```", page, re.M | re.S)
    return {
        code: [[line[1:].strip() for line in block.splitlines() if line[0] != left_out] for left_out in "+-"]
        for code, block in blocks
    }
