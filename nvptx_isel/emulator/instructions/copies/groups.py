"""The groups that asynchronous work is committed in, and the waits for them."""

from functools import partial

from ...base.faults import malformed
from ...checks.state import GroupKind
from ...checks.threads import commit_group, wait_for_bulk_group, wait_for_cp_async
from ...machine.code import Op
from ...machine.state import Warp
from ...native import handler
from ..decoding.reader import Decoder, Reader

_MOST_PENDING = 1023


class GroupOp(Op):
    group_kind: GroupKind
    pending: int
    only_reads: bool


@handler
def _run_commit(warp: Warp, op: GroupOp, lanes: int) -> None:
    commit_group(warp.order, lanes, op.group_kind)


@handler
def _run_wait(warp: Warp, op: GroupOp, lanes: int) -> None:
    if op.group_kind == GroupKind.CP_ASYNC:
        wait_for_cp_async(warp.order, lanes, op.pending)
    else:
        wait_for_bulk_group(warp.order, lanes, op.pending, op.only_reads)


def read_pending(reader: Reader) -> int:
    """How many groups a wait leaves."""
    reader.count(1)
    if not 0 <= reader.number(0) <= _MOST_PENDING:
        raise malformed(f"a wait leaves from 0 to {_MOST_PENDING} groups pending")
    return reader.number(0)


def _commit(kind: GroupKind, reader: Reader) -> None:
    reader.count(0)
    reader.emit(_run_commit, group_kind=kind)


def _wait(kind: GroupKind, reader: Reader) -> None:
    only_reads = kind == GroupKind.BULK and reader.has("read")
    reader.emit(_run_wait, group_kind=kind, pending=read_pending(reader), only_reads=only_reads)


def _wait_for_all(reader: Reader) -> None:
    _commit(GroupKind.CP_ASYNC, reader)
    reader.emit(_run_wait, group_kind=GroupKind.CP_ASYNC)


DECODERS: dict[str, Decoder] = {
    "cp.async.commit_group": partial(_commit, GroupKind.CP_ASYNC),
    "cp.async.wait_group": partial(_wait, GroupKind.CP_ASYNC),
    "cp.async.wait_all": _wait_for_all,
    "cp.async.bulk.commit_group": partial(_commit, GroupKind.BULK),
    "cp.async.bulk.wait_group": partial(_wait, GroupKind.BULK),
}
