"""A kernel's `i24` is declared `.param .u24`, though it is loaded rightly (llvm-project 222240, 225261)."""

import re
from collections.abc import Iterator

from ...ir.syntax import integer_width
from ...ptx.module import split_asm
from .common import Repair, Subject, Workaround

_DECLARATION = re.compile(r"(?<=\t\.param \.[usb])\d+(?= )")


def find(subject: Subject) -> Iterator[Repair]:
    for kernel in subject.symbols.kernels:
        for _, parameter in kernel.parameters.values():
            width = integer_width(parameter.type) if parameter.type.startswith("i") else None
            if width and 64 < width < 128:
                message = f"LLVM 22 cannot compile a kernel with an {parameter.type} parameter"
                raise subject.refusal(message, kernel.name_span, "pass an i128")
            if width and width < 64 and width not in (1, 8, 16, 32):
                yield Repair(kernel.name_span[0])


def patch(ptx: str) -> str:
    def rounded(width: re.Match[str]) -> str:
        return str(max(8, 1 << (int(width[0]) - 1).bit_length()))

    parts = split_asm(ptx)
    parts[::2] = [_DECLARATION.sub(rounded, part) for part in parts[::2]]
    return "".join(parts)


WORKAROUND = Workaround(find, patch=patch)
