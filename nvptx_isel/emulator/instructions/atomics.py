"""`atom` and `red`."""

from ..base.faults import unsupported
from ..checks.acts import SCOPES, Act, Scope
from ..machine.access import Request, assembled, lane_fault, locate
from ..machine.group import Group
from .floats import FLOATS
from .memory import SHARED, cache_policies, elements, polled
from .operands import DTYPES, as_bytes, as_registers, gather, scatter
from .reader import Decoder, Reader
from .reductions import ON_FLOATS, OPERATIONS, Reduction, update

TYPES = (
    "b16",
    "b32",
    "b64",
    "b128",
    "u32",
    "u64",
    "s32",
    "s64",
    "f16",
    "bf16",
    "f16x2",
    "bf16x2",
    "f32",
    "f64",
)


def _atomic(reader: Reader) -> None:
    word, scope = (
        reader.take("relaxed", "acquire", "release", "acq_rel"),
        SCOPES.get(reader.take(*SCOPES), Scope.GPU),
    )
    space, operation, found = (
        reader.space("global", *SHARED),
        reader.need(*OPERATIONS),
        elements(reader, *TYPES),
    )
    if found.type in FLOATS and operation not in ON_FLOATS:
        raise unsupported(f".{operation} on floats")
    keeps_subnormals, first, arity = reader.has("noftz"), int(reader.key == "atom"), 1 + (operation == "cas")
    reader.count(first + 1 + arity, first + 1 + arity + cache_policies(reader))
    address = reader.address(first, space, is_written=True)
    operands = [reader.values(first + 1 + n, found.type, found.lanes) for n in range(arity)]
    results = reader.results(0, found.type, found.lanes) if first else []
    acquires, releases = word in ("acquire", "acq_rel"), word in ("release", "acq_rel")
    blind = Act(reader.site, scope=scope, acquires=acquires, releases=releases, is_update=True)
    observing = blind._replace(observes=True)

    def run(group: Group) -> None:
        wave, is_used = group.wave, any(result.number not in op.dead for result in results)
        agent, parts = wave.checker.agent(observing if is_used else blind, group.lanes), []
        pieces = locate(
            group, space, Request(address.of(group), found.size, agent, "updates", address.pointer.origin)
        )
        values = [as_bytes(gather(group, sources)) for sources in operands]
        for piece in pieces:
            if piece.store.space == "local":
                message = "an atomic operation cannot be on the thread's stack"
                raise lane_fault(wave, "run-bounds", message, agent.lanes[piece.chosen][0])
            is_flushed = found.type == "f32" and piece.store.space == "global" and not keeps_subnormals
            parts.append(
                update(wave, piece, found.size, agent, Reduction(operation, found.type, is_flushed), values)
            )
        scatter(group, results, as_registers(assembled(pieces, parts, group.lanes.count), DTYPES[found.type]))

    op = reader.emit(run, polls=polled(space))


DECODERS: dict[str, Decoder] = {"atom": _atomic, "red": _atomic}
