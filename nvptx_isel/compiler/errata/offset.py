"""A constant is moved out of an index that wraps (llvm-project 183402, 225195)."""

from collections.abc import Iterator

from .subject import Repair, Subject, Workaround
from .wrapping import hide


def find(subject: Subject) -> Iterator[Repair]:
    """In our own worker the pass is off for every module, so there is no trigger to miss."""
    for function, cast in subject.module.instructions("sext", "zext") if subject.is_portable else ():
        if "getelementptr" in function.body.opcodes:
            yield from hide(subject, function.body, cast, 0, "nsw" if cast.opcode == "sext" else "nuw")


WORKAROUND = Workaround(find, is_last=True)
