"""What compilers mean by some sequences of instructions, beyond what PTX says."""

from ..checks.accesses import AccessKind, Scope
from ..instructions.decoding.steps import Step, Virtual
from ..instructions.memory.loads import undefine
from .def_use import DefUse


def mark_atomics(steps: list[Step], def_use: DefUse) -> None:
    """An `atom` whose result is never read learns nothing.

    The load that seeds a loop of `cas` may be stale.
    """
    atomics = [step for step in steps if step.mnemonic == "atom" and step.places]
    if not atomics:
        return
    read = {register for step in steps for register in step.uses}
    for step in atomics:
        if read.isdisjoint(step.writes):
            step.fields["kind"].observes = False
    swaps = [step for step in atomics if step.fields["failure"]]
    for step in def_use.sources([register for swap in swaps for register in swap.reads]):
        if step.mnemonic == "ld" and step.places and not step.is_strong and def_use.only_seeds_a_swap(step):
            step.fields["lenient_kind"] = AccessKind(site=step.site, scope=Scope.GPU)


def undefine_masked_lanes(steps: list[Step]) -> set[Step]:
    """Triton leaves the masked lanes of a load with no `other` undefined. Its asm first moves `0x0` to them.

    Gives those moves.
    """
    found: set[Step] = set()
    moves: dict[Virtual, Step] = {}
    for step in steps:
        if step.mnemonic == "mov" and step.site.statement.operands.values[1:] == ("0x0",) and not step.guard:
            moves.update(dict.fromkeys(step.writes, step))
            continue
        if step.mnemonic == "ld" and step.guard:
            found.update(moves[register] for register in step.writes if register in moves)
        for register in step.writes:
            moves.pop(register, None)
    for step in found:
        step.handler = undefine
        step.fields = {"result": step.writes[0], "mask": step.writes[0].mask}
    return found
