"""Cut a function into blocks, and put them in the order in which lanes that have diverged converge again."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from ..instructions.decoding.steps import Step, Virtual


@dataclass(eq=False, slots=True)
class Block:
    steps: list[Step]
    """Only the last may jump."""
    next: "Block | None" = None
    jumps: list["Block"] = field(default_factory=list)
    live_in: set[Virtual] = field(default_factory=set)

    @property
    def successors(self) -> list["Block"]:
        return [*self.jumps, self.next] if self.next else self.jumps

    @property
    def live_out(self) -> set[Virtual]:
        return set[Virtual]().union(*(other.live_in for other in self.successors))


def cut_into_blocks(prologue: list[Step], statements: list[list[Step]]) -> Block:
    """`statements` has the steps of each, and the last one returns.

    Gives the entry, which nothing jumps to.
    """
    targets = {target for steps in statements for target in steps[-1].targets}
    blocks = [Block(list(prologue))]
    labelled: dict[int, Block] = {}
    has_ended = False
    for number, steps in enumerate(statements):
        if has_ended or number in targets:
            blocks.append(Block([]))
            labelled[number] = blocks[-1]
        blocks[-1].steps += steps
        has_ended = not steps[-1].continues
    for block, following in zip(blocks, [*blocks[1:], None], strict=True):
        last = block.steps[-1] if block.steps else None
        block.jumps = [labelled[target] for target in last.targets] if last else []
        if not last or last.continues or last.guard:
            block.next = following
    return blocks[0]


def rank_blocks(entry: Block) -> tuple[list[Block], list[list[Block]]]:
    """The blocks that can be reached, and the loops from the outermost, each with its head first.

    A block comes after all that lead to it, but for the way back to a loop's head. What follows a loop comes
    after the whole loop.
    """
    ordered: list[Block] = []
    loops: list[list[Block]] = []
    waiting = _components([entry], None)
    while waiting:
        component = waiting.pop()
        head = component[0]
        ordered.append(head)
        if len(component) > 1 or head in head.successors:
            loops.append(component)
            waiting += _components(head.successors, set(component[1:]))
    return ordered, loops


def _components(roots: list[Block], allowed: set[Block] | None) -> list[list[Block]]:
    """Tarjan's strongly connected components, from the last to the first.

    Each starts where it was entered.
    """
    positions: dict[Block, int] = {}
    lowest: dict[Block, int] = {}
    is_done: set[Block] = set()
    components: list[list[Block]] = []
    stack: list[Block] = []
    path: list[tuple[Block | None, Iterator[Block]]] = [(None, iter(roots))]
    while path:
        block, others = path[-1]
        other = next(others, None)
        if other is None:
            path.pop()
            parent = path[-1][0] if path else None
            if block and lowest[block] == positions[block]:
                components.append(stack[positions[block] :])
                is_done.update(components[-1])
                del stack[positions[block] :]
            elif block and parent:
                lowest[parent] = min(lowest[parent], lowest[block])
        elif other in is_done or (allowed is not None and other not in allowed):
            continue
        elif other not in positions:
            positions[other] = lowest[other] = len(stack)
            stack.append(other)
            path.append((other, iter(other.successors)))
        elif block:
            lowest[block] = min(lowest[block], positions[other])
    return components
