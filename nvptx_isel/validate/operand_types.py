"""The types that an instruction wants of its operands, and which registers and literals fit them.

The rules are those of PTX ISA 9.4, "Type Information for Instructions and Operands".
"""

import re
from collections.abc import Iterator

from ..ptx.body import Statement
from ..ptx.constants import constant, float_literal
from ..ptx.declarations import Declaration, type_bytes
from ..ptx.module import Function

_TYPE = re.compile(
    r"pred|b(?:8|16|32|64|128)|[su](?:8|16|32|64)|f(?:16|32|64)|(?:bf16|tf32|e\dm\d|ue\dm\d)|\w+x[24]"
)

# The operands of each instruction that has one type, T, or two, T and S. W is twice as wide as T. A register
# may be wider than a type that ends in +. An operand that ends in ? may be left out, and - is not judged.
_OPERANDS = {
    "abs neg not cnot brev rcp sqrt rsqrt sin cos lg2 ex2 tanh": "T T",
    "add sub addc subc mul mul24 div rem and or xor copysign": "T T T",
    "min max": "T T T T?",
    "mad madc mad24 fma sad prmt": "T T T T",
    "mul.wide": "W T T",
    "mad.wide": "W T T W",
    "shl shr": "T T u32",
    "shf": "T T T u32",
    "bfe": "T T u32 u32",
    "bfi": "T T T u32 u32",
    "popc clz bfind": "u32 T",
    "setp": "pred T T pred?",
    "selp": "T T T pred",
    "testp": "pred T",
    "mov": "T T",
    "cvta": "T T",
    "ld ldu": "T+ - -?",
    "st": "- T+ -? -?",
    "atom": "T - T -? -?",
    "red": "- T -? -?",
    "shfl": "T T b32 b32 u32?",
    "vote": "T pred u32?",
    "redux": "T T u32",
    "activemask": "T",
}
_OF_ONE_TYPE = {name: operands.split() for names, operands in _OPERANDS.items() for name in names.split()}
_OF_TWO_TYPES = {"cvt": ["T+", "S+", "S+?", "-?", "-?"], "set": ["T", "S", "S", "pred?"]}


def _wanted(statement: Statement) -> list[str] | None:
    """The type of each operand, with its marks. None if the table does not know the instruction."""
    mnemonic, *words = statement.words
    types = [word for word in words if _TYPE.fullmatch(word)]
    if "bulk" in words or "pack" in words:
        return None
    if len(types) == 1:
        operands = _OF_ONE_TYPE.get(f"{mnemonic}.wide" if "wide" in words else mnemonic)
    else:
        operands = _OF_TWO_TYPES.get(mnemonic) if len(types) == 2 else None
    if not operands:
        return None
    wide = f"{types[0][0]}{16 * type_bytes(types[0])}"
    return [one.replace("T", types[0]).replace("S", types[-1]).replace("W", wide) for one in operands]


def operand_mistakes(function: Function, statement: Statement) -> Iterator[str]:
    wanted = _wanted(statement)
    items = statement.operands.items
    if wanted is None:
        return
    least = sum(not one.endswith("?") for one in wanted)
    if not least <= len(items) <= len(wanted):
        yield f"{statement.opcode} does not take {len(items)} operands"
        return
    is_vector = any(word in ("v2", "v4", "v8") for word in statement.words)
    for position, (item, marked) in enumerate(zip(items, wanted, strict=False)):
        type_ = marked.rstrip("+?")
        if type_ == "-" or item.kind == "[" or (item.kind == "{" and not is_vector):
            continue
        for text in item.values[:1] if item.kind == "|" else item.values:
            declaration = function.declaration(statement.scope, text.removeprefix("!"))
            if declaration and declaration.space == "reg":
                if declaration.lanes == 1 and not _holds(declaration, type_, "+" in marked or is_vector):
                    yield f"{text} is a .{declaration.type}, and {statement.opcode} wants a .{type_} there"
            elif position == 0 and (constant(text) is not None or float_literal(text)):
                yield f"the result of {statement.opcode} must be a register"
            elif not is_vector and not _is_literal_of(text, type_):
                yield f"{text} is no constant of the type .{type_}"


def _holds(register: Declaration, type_: str, may_be_wider: bool) -> bool:
    if "pred" in (register.type, type_):
        return register.type == type_
    size = type_bytes(type_)
    if not size or type_.endswith(("x2", "x4")):  # Packed and narrow types have rules of their own.
        return True
    is_float = type_[0] == "f"
    is_bits = type_[0] == "b" and type_ != "bf16"
    if register.type[0] == "f":
        is_same_size = type_bytes(register.type) == size
        return (
            (is_float and is_same_size)
            or (is_bits and (is_same_size or may_be_wider))
            or "x" in register.type
        )
    if is_float and register.type[0] != "b":
        return False
    return type_bytes(register.type) == size or (may_be_wider and type_bytes(register.type) > size)


def _is_literal_of(text: str, type_: str) -> bool:
    """Any other operand than a literal passes. A decimal float has 64 bits."""
    real = float_literal(text)
    if type_ in ("f16", "f32", "f64"):
        return constant(text) is None and not (real and type_ == "f16")
    if real and type_ in ("b8", "b16", "b32", "b64"):
        return real.size == type_bytes(type_)
    return not real or not (type_[0] in "su" or type_ == "pred")
