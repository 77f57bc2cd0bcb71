"""A copy or a set by the host is a launch of one thread, as far as the checker is concerned."""

from ..native import entry, native
from ..native.primitives import temporary
from .accesses import AccessKind
from .accessors import begin_joint_access, enter_shadow
from .lifetimes import begin_cta, new_cta_order
from .ranges import check_access
from .state import Accessor, Checker, Shadow, WarpOrder


@native
def _host_thread(checker: Checker) -> WarpOrder:
    if not len(checker.ctas):
        checker.cta_warps = checker.effects = 1
        checker.is_awaited = checker.may_release = False
        begin_cta(checker, new_cta_order(checker, 1), 0, 0)
    return checker.ctas[0].warps[0]


@entry
def check_host_access(checker: Checker, kind: AccessKind, shadow: Shadow, offset: int, size: int) -> None:
    accessor = temporary(Accessor)
    begin_joint_access(accessor, _host_thread(checker), kind, 1)
    enter_shadow(accessor, shadow)
    check_access(accessor, offset, size)
