"""Cut a function into blocks, and put them in the order in which lanes that have parted meet again."""

from collections.abc import Iterator

from ..machine.code import Block, Op


def cut_into_blocks(function: str, statements: list[list[Op]]) -> list[Block]:
    """`statements` has the operations of each. The last one leaves."""
    targets = {target for ops in statements for op in ops for target in op.targets}
    blocks, labelled = list[Block](), dict[int, Block]()
    for number, ops in enumerate(statements):
        for position, op in enumerate(ops):
            is_target = position == 0 and number in targets
            if not blocks or is_target or op.gate or blocks[-1].ops[-1].leaves:
                blocks.append(Block(function, [], 0))
            if is_target:
                labelled[number] = blocks[-1]
            blocks[-1].ops.append(op)
            blocks[-1].instructions += not op.is_continuation
    for block, following in zip(blocks, [*blocks[1:], None], strict=True):
        last = block.ops[-1]
        block.jumps = [labelled[target] for target in last.targets]
        if last.continues or last.guard is not None:
            block.next = following
    return blocks


def successors(block: Block) -> list[Block]:
    return [*block.jumps, block.next] if block.next else block.jumps


def rank_blocks(entry: Block) -> tuple[list[Block], list[list[Block]]]:
    """The blocks that can be reached, and the loops, each with its head first.

    A block comes after all that lead to it, but for the way back to a loop's head. What follows a loop comes
    after the whole loop.
    """
    ordered, loops = list[Block](), list[list[Block]]()
    waiting = _components([entry], None)
    while waiting:
        component = waiting.pop()
        head = component[0]
        head.rank = len(ordered)
        ordered.append(head)
        if len(component) > 1 or head in successors(head):
            loops.append(component)
            waiting += _components(successors(head), set(component[1:]))
    return ordered, loops


def _components(roots: list[Block], allowed: set[Block] | None) -> list[list[Block]]:
    """Tarjan's strongly connected components, from the last to the first.

    Each starts where it was entered.
    """
    positions, lowest, is_done = dict[Block, int](), dict[Block, int](), set[Block]()
    components, stack = list[list[Block]](), list[Block]()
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
            path.append((other, iter(successors(other))))
        elif block:
            lowest[block] = min(lowest[block], positions[other])
    return components
