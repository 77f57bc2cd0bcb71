"""Parse the body of a function."""

import re
from collections.abc import Callable, Mapping
from functools import lru_cache
from operator import itemgetter

from ..body import Block, Body
from ..instructions import FAST_MATH, Call, InlineAsm, Instruction
from ..source import Source, Span
from ..types import I1, METADATA, POINTER, UNKNOWN_TYPE, VOID, FunctionType, PointerType, Type
from ..values import Value, name_of, spelled_name, unquote
from . import newer, plain
from .cursor import Malformed
from .values import CASTS, ValueParser, is_word, starts_a_type

_BINARY = [
    "add",
    "sub",
    "mul",
    "udiv",
    "sdiv",
    "urem",
    "srem",
    "shl",
    "lshr",
    "ashr",
    "and",
    "or",
    "xor",
    "fadd",
    "fsub",
    "fmul",
    "fdiv",
    "frem",
]
_OPERAND_COUNTS = {
    "fneg": 1,
    "freeze": 1,
    "extractelement": 2,
    "select": 3,
    "insertelement": 3,
    "shufflevector": 3,
}
_ACCESS_OPERANDS = {"load": 1, "store": 2, "atomicrmw": 2, "cmpxchg": 3, "fence": 0}
_CALLS = "call", "invoke", "callbr"
_TAIL_WORDS = "tail", "musttail", "notail"
_ORDERINGS = "unordered", "monotonic", "acquire", "release", "acq_rel", "seq_cst"
_TERMINATORS = frozenset(["ret", "br", "switch", "indirectbr", "invoke", "callbr", "unreachable", "resume"])
_LOCATION = ", !dbg "
_value_of = itemgetter(0)


class InstructionParser(ValueParser):
    def __init__(self, source: Source, start: int = 0, aliases: Mapping[str, Type] = {}) -> None:
        super().__init__(source, start, aliases)
        self._places: list[tuple[int, int]] = []
        self._locations: dict[str, dict[str, Value]] = {}

    def body(self, number: int) -> Body:
        """`number` is that of the first value or block that has no name."""
        self.open("{")
        body, is_open = Body(self.source, self._deferred), False
        while self.token != "}":
            is_labelled = self.token.endswith(":")
            if is_labelled or not is_open:
                name = self._label_definition() if is_labelled else f"%{number}"
                body.blocks.append(Block(name, len(body), is_labelled))
                number = number_after(name, number)
            if self.uses is None:
                number = self._plain_lines(body, number)
                if self.token == "br" and (branch := plain.BRANCH.match(self.source.text, self.start)):
                    body.add(branch.span("whole"), "", "br", None)
                    self.jump(branch.end())
                    is_open = False
                    continue
            instruction = self._instruction()
            if not instruction.name and instruction.type != VOID:
                instruction.name = f"%{number}"
            number = number_after(instruction.name, number)
            callee = instruction.asm or instruction.callee if isinstance(instruction, Call) else None
            body.add(instruction, instruction.name, instruction.opcode, callee)
            if "atomic" in instruction.flags:
                body.add_also(f"{instruction.opcode} atomic")
            for attachment in instruction.attachments.keys() - {"!dbg"}:
                body.add_also(attachment)
            body.has_opaque |= instruction.is_opaque
            is_open = instruction.opcode not in _TERMINATORS
        if not body.blocks or (is_open and not instruction.is_opaque):
            raise self.expected("an instruction that ends the block, such as ret or br")
        self.close("}")
        return body

    def _plain_lines(self, body: Body, number: int) -> int:
        """Index as many as follow. An instruction always stands after them."""
        text = self.source.text
        end = self.start
        last_number = ""
        while True:
            if line := plain.LINE.match(text, end):
                name, opcode, callee, asm = line.group("name", "opcode", "callee", "asm")
                body.add(line.span("whole"), name or "", opcode, _plain_asm(asm) if asm else callee)
                if name and name[1:].isdecimal():
                    last_number = name
            elif (
                (line := plain.CALL.match(text, end))
                and line["type"] == VOID
                and (call := self._known_call(line))
            ):
                body.add(call, "", "call", call.callee)
            elif not (line := plain.RECORD.match(text, end)):
                break
            end = line.end()
        if end != self.start:
            self.jump(end)
        return number_after(last_number, number)

    def _known_call(self, line: re.Match[str]) -> Call | None:
        type_ = self._types.get(line["type"])
        arguments = self.known_arguments(line["arguments"])
        if not type_ or not arguments or (type_ == VOID) == bool(line["name"]):
            return None
        call = Call(self.source, line.start("whole"), line["name"] or "", "call")
        call.at, call.flags_end = line.span("opcode")
        call.type = type_
        call.type_start, call.type_end = line.span("type")
        call.callee_start, call.callee_end = line.span("callee")
        call.callee = line["callee"]
        call.opening = call.callee_end
        call.arguments = arguments
        call.operands = tuple(map(_value_of, arguments))
        call.operands_end = call.attributes_end = line.end("arguments") + 1
        call.end = line.end()
        if line["location"]:
            call.attachments = self._location(line["location"])
        return call

    def _deferred(self, start: int) -> Instruction:
        """A plain line that turns out to be malformed is left for LLVM to refuse."""
        line = plain.CALL.match(self.source.text, start)
        if line and (call := self._known_call(line)):
            return call
        self.jump(start)
        self.depth = 0
        try:
            return self._instruction()
        except Malformed:
            instruction = Instruction(self.source, start, "", "")
            instruction.is_opaque = True
            return instruction

    def _label_definition(self) -> str:
        label = self.take()[:-1]
        return spelled_name("%", unquote(label)) if label.startswith('"') else f"%{label}"

    def _instruction(self) -> Instruction:
        start, name = self.found.start(1), ""
        if self.token[:1] == "%":
            name = name_of(self.take())
            self.expect("=")
        if self.token in _TAIL_WORDS:
            self.take()
        opcode, (at, opcode_end) = self.token, self.found.span(1)
        read = _READERS.get(opcode)
        instruction = (Call if opcode in _CALLS else Instruction)(self.source, start, name, opcode)
        instruction.at, instruction.flags_end = at, opcode_end
        instruction.places = self._places = []
        if read:
            self.take()
            read(self, instruction)
        else:
            self._unknown(instruction)
        if not instruction.operands_end:
            instruction.operands_end = self.found.start()
        if self.token[:1] == ",":
            instruction.attachments = self.attachments()
        instruction.end = self.found.start()
        return instruction

    def attachments(self) -> dict[str, Value]:
        found: dict[str, Value] = {}
        while self.token[:1] == ",":
            if self.token == ",":
                self.take()
                if not self.token.startswith("!"):
                    raise self.expected("metadata after the comma")
                name = self.take()
                found[name] = self.metadata()
                continue
            found.update(self._location(self.take()))
        return found

    def _location(self, token: str) -> Mapping[str, Value]:
        if token not in self._locations:
            self._locations[token] = {"!dbg": Value(METADATA, "metadata", token.removeprefix(_LOCATION))}
        return self._locations[token]

    def _unknown(self, instruction: Instruction) -> None:
        """A record of debug information, or an opaque instruction, which is taken to end with its line."""
        if self.token.startswith("#dbg_"):
            self.take()
            self.open("(")
            self.metadata()
            while self.accept(","):
                self.metadata()
            self.close(")")
            return
        if not is_word(self.token):
            raise self.expected("an instruction")
        self.take()
        instruction.is_opaque = True
        while self.token != "}" and not self.starts_a_line() and self.peek() != "=":
            self.skip()

    def _flags(self, instruction: Instruction) -> None:
        while not starts_a_type(self.token) and is_word(self.token):
            instruction.flags_end = self.found.end()
            instruction.flags += (self.take(),)

    def _operand(self, type_: Type) -> Value:
        start = self.found.start(1)
        value = self.value(type_)
        self._places.append((start, self.found.start()))
        return value

    def _operands(self, count: int) -> tuple[Value, ...]:
        values = [self._operand(self.type())]
        while len(values) < count:
            self.expect(",")
            values.append(self._operand(self.type()))
        return tuple(values)

    def _has_more(self) -> bool:
        """Pass a comma, unless metadata follows it."""
        return self.token == "," and not self.peek().startswith("!") and self.accept(",")

    def _label(self) -> str:
        self.expect("label")
        return self._block_name()

    def _block_name(self) -> str:
        if not self.token.startswith("%"):
            raise self.expected("the name of a block")
        return name_of(self.take())

    def _labels(self) -> tuple[str, ...]:
        self.expect("[")
        labels = []
        while self.token != "]":
            labels.append(self._label())
            if not self.accept(","):
                break
        self.expect("]")
        return tuple(labels)

    def _binary(self, instruction: Instruction) -> None:
        self._flags(instruction)
        instruction.type = type_ = self.type()
        first = self._operand(type_)
        self.expect(",")
        instruction.operands = first, self._operand(type_)

    def _compare(self, instruction: Instruction) -> None:
        if starts_a_type(self.token):
            raise self.expected("a predicate")
        self._binary(instruction)
        instruction.type = instruction.type.with_scalar(I1)

    def _cast(self, instruction: Instruction) -> None:
        self._flags(instruction)
        if instruction.flags and instruction.opcode in newer.OLDER_FLAGS:
            kept = [flag for flag in instruction.flags if flag in newer.OLDER_FLAGS[instruction.opcode]]
            if len(kept) < len(instruction.flags):
                self.respellings.append(instruction.with_flags(kept))
        instruction.operands = (self._operand(self.type()),)
        self.expect("to")
        instruction.type = self.type()

    def _plain(self, instruction: Instruction) -> None:
        self._flags(instruction)
        instruction.operands = operands = self._operands(_OPERAND_COUNTS[instruction.opcode])
        if instruction.opcode == "extractelement":
            instruction.type = operands[0].type.scalar
        elif instruction.opcode == "shufflevector":
            instruction.type = operands[2].type.with_scalar(operands[0].type.scalar)
        else:
            instruction.type = operands[1 if instruction.opcode == "select" else 0].type

    def _member(self, instruction: Instruction) -> None:
        is_insertion = instruction.opcode == "insertvalue"
        instruction.operands = self._operands(2 if is_insertion else 1)
        instruction.type = instruction.operands[0].type if is_insertion else UNKNOWN_TYPE
        self.expect(",")
        instruction.indices = (self.number(),)
        while self._has_more():
            instruction.indices += (self.number(),)

    def _address(self, instruction: Instruction) -> None:
        self._flags(instruction)
        instruction.element = self.type()
        self.expect(",")
        operands = [self._operand(self.type())]
        while self._has_more():
            operands.append(self._operand(self.type()))
        instruction.operands = tuple(operands)
        widest = max(operands, key=lambda operand: operand.type.lanes)
        instruction.type = widest.type.with_scalar(operands[0].type.scalar)

    def _alloca(self, instruction: Instruction) -> None:
        self._flags(instruction)
        instruction.element, instruction.type = self.type(), POINTER
        while self._has_more():
            if self.accept("align"):
                instruction.align = self.number()
            elif self.token == "addrspace":
                instruction.type = PointerType(self.address_space())
            else:
                instruction.operands = (self._operand(self.type()),)

    def _access(self, instruction: Instruction) -> None:
        opcode = instruction.opcode
        if opcode != "fence":
            self._flags(instruction)
            if opcode == "load":
                instruction.type = self.type()
                self.expect(",")
            instruction.operands = self._operands(_ACCESS_OPERANDS[opcode])
        if opcode == "cmpxchg":
            instruction.type = UNKNOWN_TYPE
        elif opcode == "atomicrmw":
            instruction.type = instruction.operands[1].type
            if not instruction.flags:
                raise Malformed("atomicrmw lacks its operation", instruction.opcode_span)
        for word in instruction.flags:
            if word in newer.ATOMIC_WORDS:
                self.lacks(
                    word, newer.ATOMIC_WORDS[word], Span(self.source, instruction.at, instruction.flags_end)
                )
        start = self.done
        if self.accept("syncscope"):
            self.expect("(")
            instruction.scope = self.string()
            self.expect(")")
        while self.token in _ORDERINGS:
            instruction.orderings += (self.take(),)
        instruction.order_place = start, self.done
        if not instruction.orderings and (opcode not in ("load", "store") or "atomic" in instruction.flags):
            raise self.expected("an ordering, such as monotonic")
        if self._has_more():
            self.expect("align")
            instruction.align = self.number()

    def _phi(self, instruction: Instruction) -> None:
        self._flags(instruction)
        instruction.type = self.type()
        values, labels = [], []
        while self.accept("["):
            values.append(self._operand(instruction.type))
            self.expect(",")
            labels.append(self._block_name())
            self.expect("]")
            if not self._has_more():
                break
        instruction.operands, instruction.labels = tuple(values), tuple(labels)

    def _va_arg(self, instruction: Instruction) -> None:
        instruction.operands = self._operands(1)
        self.expect(",")
        instruction.type = self.type()

    def _return(self, instruction: Instruction) -> None:
        type_ = self.type()
        if type_ != VOID:
            instruction.operands = (self._operand(type_),)

    def _branch(self, instruction: Instruction) -> None:
        if self.token != "label":
            instruction.operands = self._operands(1)
            self.expect(",")
            instruction.labels = (self._label(),)
            self.expect(",")
        instruction.labels += (self._label(),)

    def _switch(self, instruction: Instruction) -> None:
        """The first operand and label are the condition and the default. The others are the cases."""
        values = [self._operand(self.type())]
        self.expect(",")
        labels = [self._label()]
        self.expect("[")
        while not self.accept("]"):
            values.append(self._operand(self.type()))
            self.expect(",")
            labels.append(self._label())
        instruction.operands, instruction.labels = tuple(values), tuple(labels)

    def _indirect_branch(self, instruction: Instruction) -> None:
        instruction.operands = self._operands(1)
        self.expect(",")
        instruction.labels = self._labels()

    def _nothing(self, instruction: Instruction) -> None:
        pass

    def _call(self, call: Instruction) -> None:
        assert isinstance(call, Call)
        while self.token in FAST_MATH:
            call.flags_end = self.found.end()
            call.flags += (self.take(),)
        if not starts_a_type(self.token):
            call.words = self.attributes(starts_a_type)
        call.type_start = self.found.start(1)
        call.type = self.type()
        if isinstance(call.type, FunctionType):
            call.function_type, call.type = call.type, call.type.result
        call.type_end, call.callee_start = self.found.start(), self.found.start(1)
        if self.token == "asm":
            self._inline_asm(call)
        else:
            call.callee, call.callee_end = self.value(POINTER).text, self.found.start()
        call.opening = self.found.start(1)
        call.arguments = self.arguments()
        call.operands = tuple(map(_value_of, call.arguments))
        call.operands_end = self.found.start()
        if self.token[:1] not in ("%", ",") and self.token not in _READERS:
            call.attributes = self.attributes(self._ends_a_call)
        call.attributes_end = self.found.start()
        if self.token == "[":
            call.bundled = self._bundles()
        if call.opcode != "call":
            self.expect("to")
            call.labels = (self._label(),)
            call.labels += (self._label(),) if self.accept("unwind") else self._labels()

    def _inline_asm(self, call: Call) -> None:
        self.take()
        while is_word(self.token):
            self.take()
        template, call.callee_end = self.string(), self.done
        self.expect(",")
        call.constraints_start = self.start
        call.asm = InlineAsm(template, self.string())

    def _ends_a_call(self, word: str) -> bool:
        """A word before a type is an instruction that the parser does not know."""
        if word in _READERS or word in _TAIL_WORDS or word == "to":
            return True
        following = self.peek()
        return is_word(following.partition(" ")[0]) and starts_a_type(following)

    def _bundles(self) -> tuple[Value, ...]:
        self.open("[")
        values: list[Value] = []
        while self.token != "]":
            self.string()
            values += map(_value_of, self.arguments())
            if not self.accept(","):
                break
        self.close("]")
        return tuple(values)


@lru_cache(maxsize=1024)
def _plain_asm(text: str) -> InlineAsm:
    _, template, _, constraints, _ = text.split('"')
    return InlineAsm(unquote(f'"{template}"'), unquote(f'"{constraints}"'))


def number_after(name: str, number: int) -> int:
    """The number of the next value without a name, after one with this name."""
    digits = name[1:]
    return int(digits) + 1 if digits.isdecimal() and len(digits) < 20 else number


_READERS: dict[str, Callable[[InstructionParser, Instruction], None]] = {
    **dict.fromkeys(_BINARY, InstructionParser._binary),
    **dict.fromkeys(CASTS, InstructionParser._cast),
    **dict.fromkeys(_OPERAND_COUNTS, InstructionParser._plain),
    **dict.fromkeys(_ACCESS_OPERANDS, InstructionParser._access),
    **dict.fromkeys(_CALLS, InstructionParser._call),
    "icmp": InstructionParser._compare,
    "fcmp": InstructionParser._compare,
    "extractvalue": InstructionParser._member,
    "insertvalue": InstructionParser._member,
    "getelementptr": InstructionParser._address,
    "alloca": InstructionParser._alloca,
    "phi": InstructionParser._phi,
    "va_arg": InstructionParser._va_arg,
    "ret": InstructionParser._return,
    "resume": InstructionParser._return,
    "br": InstructionParser._branch,
    "switch": InstructionParser._switch,
    "indirectbr": InstructionParser._indirect_branch,
    "unreachable": InstructionParser._nothing,
}
