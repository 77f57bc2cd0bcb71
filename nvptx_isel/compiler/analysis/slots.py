"""Which pointers lead to the stack."""

from ...ir.body import Body
from ...ir.entities import Function
from ...ir.instructions import Call, Instruction
from ...ir.module import Module
from ...ir.values import Value

_SAME_OBJECT = "getelementptr", "addrspacecast", "bitcast", "freeze"
_CARRY = *_SAME_OBJECT, "select", "phi", "ptrtoint", "inttoptr", "add", "sub", "and", "or"
_IN_AGGREGATES = "insertvalue", "extractvalue", "insertelement", "extractelement"

Named = tuple[Function, str]
"""A value of a function."""


def _object(body: Body, pointer: Value) -> Value:
    """The pointer from which one is derived."""
    seen = set()
    while (made := body.definition(pointer)) and made.opcode in _SAME_OBJECT and made.name not in seen:
        seen.add(made.name)
        pointer = made.operands[0]
    return pointer


def is_to_a_slot(function: Function, pointer: Value) -> bool:
    """A `byval` parameter is one too: each thread has its own copy."""
    base = _object(function.body, pointer)
    if argument := function.argument(base):
        return bool(argument.by_value)
    made = function.body.definition(base)
    return bool(made and made.opcode == "alloca")


def users_of_derived(body: Body, names: list[str], opcodes: tuple[str, ...]) -> list[Instruction]:
    """Those of some values, and of each value that instructions with some opcodes derive from them."""
    found: dict[Instruction, None] = {}
    waiting = list(names)
    while waiting:
        for user in body.users(waiting.pop()):
            if user not in found and user.opcode in opcodes:
                waiting.append(user.name)
            found[user] = None
    return list(found)


def may_be_to_slots(module: Module) -> set[Named]:
    """The values that a slot may flow to: through arithmetic, calls, results and memory."""
    waiting = [(function, slot.name) for function, slot in module.instructions("alloca")]
    for function in module.functions:
        waiting += ((function, parameter.text) for parameter in function.byval_parameters)
    found, is_in_memory = set(waiting), False
    while waiting:
        function, name = waiting.pop()
        for user in function.body.users(name):
            reached = _flows_to(module, function, user, name)
            if user.opcode == "store" and user.operands[0].text == name and not is_in_memory:
                is_in_memory = True
                reached = [(f, load.name) for f, load in module.instructions("load") if load.type == "ptr"]
            waiting += set(reached) - found
            found.update(reached)
    return found


def _flows_to(module: Module, function: Function, user: Instruction, name: str) -> list[Named]:
    if user.opcode in _CARRY or user.opcode in _IN_AGGREGATES:
        return [(function, user.name)]
    if user.opcode == "ret":
        callers = module.callers.get(function.name, ())
        return [(caller, call.name) for caller in callers for call in caller.body.calls_of(function.name)]
    if not isinstance(user, Call) or user.asm or user.callee.startswith("@llvm."):
        return []
    direct = module.defined(user.callee)
    callees = [direct] if direct else module.functions if user.callee.startswith("%") else []
    return [
        (callee, parameter.text)
        for callee in callees
        for parameter, operand in zip(callee.parameters, user.operands, strict=False)
        if operand.text == name and not module.is_kernel(callee)
    ]
