"""What the analysis says of a value holds when the function is worked out with numbers."""

import operator
from math import gcd

from hypothesis import given
from hypothesis import strategies as st

from nvptx_isel.compiler.analysis.module import Analysis
from nvptx_isel.ir.module import parse
from nvptx_isel.ir.source import Source

SIZE = 1 << 32
OPERATIONS = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
    "shl": operator.lshift,
    "lshr": operator.rshift,
    "udiv": operator.floordiv,
    "urem": operator.mod,
}
TAKE_A_SMALL_CONSTANT = "shl", "lshr", "udiv", "urem"
words = st.integers(0, SIZE - 1)


@st.composite
def programs(draw):
    """Instructions, and the number that each name has for some arguments."""
    numbers, lines = {"%a": draw(words), "%b": draw(words)}, []
    for index in range(draw(st.integers(1, 8))):
        opcode = draw(st.sampled_from(list(OPERATIONS)))
        operand = st.sampled_from([*numbers, 0, 1, 4, 24, 128, SIZE - 16])
        left, right = draw(operand), draw(st.integers(1, 16) if opcode in TAKE_A_SMALL_CONSTANT else operand)
        lines.append(f"%v{index} = {opcode} i32 {left}, {right}")
        numbers[f"%v{index}"] = OPERATIONS[opcode](numbers.get(left, left), numbers.get(right, right)) % SIZE
    return lines, numbers


@given(programs())
def test_sums_and_low_bits_are_true(program):
    lines, numbers = program
    module = parse(Source("define void @f(i32 %a, i32 %b) {\n" + "\n".join(lines) + "\nret void\n}", "k.ll"))
    values, places, _ = Analysis(module, False).of(module.functions[0])
    for instruction in module.functions[0].body.having(*OPERATIONS):
        value, truth = values.of(instruction.result), numbers[instruction.name]
        assert (
            value.offset + sum(numbers[term.value.text] * times for term, times in value.terms)
        ) % SIZE == truth
        steps = [
            (place, gcd(SIZE, *(stride.bytes for stride in place.strides))) for place in places.of(value)
        ]
        assert any((truth - place.offset) % step == 0 for place, step in steps)
