"""An initialiser lacks the padding after `<3 x float>`, so what follows moves (llvm-project 201246)."""

from collections.abc import Iterator

from ...ir.syntax import vector
from .common import Repair, Subject, Workaround
from .initialisers import lane_values, respell_globals


def _whole(lanes: int) -> int:
    return 1 << (lanes - 1).bit_length()


def _widened(type_: str, is_inside: bool) -> str | None:
    lanes, element = vector(type_)
    return f"<{_whole(lanes)} x {element}>" if is_inside and lanes and lanes != _whole(lanes) else None


def _padded(type_: str, value: str) -> str:
    lanes, element = vector(type_)
    values = [*lane_values(lanes, value), *("zeroinitializer" for _ in range(lanes, _whole(lanes)))]
    return f"<{', '.join(f'{element} {lane}' for lane in values)}>"


def find(subject: Subject) -> Iterator[Repair]:
    return respell_globals(subject, _widened, _padded)


WORKAROUND = Workaround(find)
