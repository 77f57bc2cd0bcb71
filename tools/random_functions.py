"""Small random functions of LLVM IR without undefined behaviour, rich in the shapes that LLVM folds."""

from __future__ import annotations

import random
import re

PARAMETERS = ["i64", "i64", "i32", "i32", "i16", "i8", "float", "double"]
_INTEGERS = ["i1", "i8", "i16", "i24", "i32", "i32", "i64", "i64", "i128"]
_FLOATS = {"half": "i16", "bfloat": "i16", "float": "i32", "double": "i64"}
_SUFFIXES = {"half": "f16", "bfloat": "bf16", "float": "f32", "double": "f64"}
_UPDATES = [
    "xchg",
    "add",
    "sub",
    "and",
    "nand",
    "or",
    "xor",
    "max",
    "min",
    "umax",
    "umin",
    "uinc_wrap",
    "udec_wrap",
]
_DENORMAL_MODES = ["ieee", "preserve-sign", "positive-zero"]
_FRACTION_BITS = {"half": 10, "float": 23, "double": 52}
_LARGE = {"half": "0xH6400", "float": "0x4630000000000000", "double": "0x4630000000000000"}
_FLUSHED_INPUT = re.compile(r"(%\w+) = freeze (\S+) (%\w+) ; as (\S+) of (\w+)")
_ORDERINGS = ["olt", "ole", "ogt", "oge", "ult", "ule", "ugt", "uge", "oeq", "une"]


def _width(type_: str) -> int:
    return int(_FLOATS.get(type_, type_)[1:])


class _Function:
    def __init__(self, name: str, dice: random.Random) -> None:
        self.name = name
        self.dice = dice
        self.globals: list[str] = []
        self.lines: list[str] = []
        self.values = [(type_, f"%p{i}") for i, type_ in enumerate(PARAMETERS)]

    def define(self, type_: str, instruction: str, keep: bool = True) -> str:
        """A value that may be poison is not kept for others to use."""
        name = f"%v{len(self.lines)}"
        self.lines.append(f"{name} = {instruction}")
        if keep:
            self.values.append((type_, name))
        return name

    def constant(self, type_: str) -> str:
        if type_ in _FLOATS:
            return self.dice.choice(["0.0", "-0.0", "0.0", "1.0", "-1.0", "0.5"])
        bits = _width(type_)
        return str(self.dice.choice([0, 1, -1, 2, 7, 100, bits - 1, bits, 1 << bits - 1]) % (1 << bits))

    def convert(self, given: str, value: str, type_: str) -> str:
        if given == type_:
            return value
        if given in _FLOATS and type_ in _FLOATS:
            if _width(given) == _width(type_):
                return self.convert("float", self.convert(given, value, "float"), type_)
            opcode = "fpext" if _width(given) < _width(type_) else "fptrunc"
        elif given in _FLOATS:
            narrow = type_ if _width(type_) <= 64 else "i64"
            name = f"llvm.fpto{self.dice.choice('su')}i.sat.{narrow}.{_SUFFIXES[given]}"
            return self.convert(narrow, self.define(narrow, f"call {narrow} @{name}({given} {value})"), type_)
        elif type_ in _FLOATS:
            opcode = self.dice.choice(["sitofp", "uitofp"])
        else:
            opcode = "trunc" if _width(given) > _width(type_) else self.dice.choice(["sext", "zext"])
        return self.define(type_, f"{opcode} {given} {value} to {type_}")

    def pick(self, type_: str, may_be_constant: bool = True) -> str:
        if may_be_constant and self.dice.random() < 0.3:
            return self.constant(type_)
        alike = [value for value in self.values if (value[0] in _FLOATS) == (type_ in _FLOATS)]
        return self.convert(*self.dice.choice(self.dice.choice([alike[-2:], alike, self.values])), type_)

    def arithmetic(self, type_: str) -> None:
        opcode = self.dice.choice(["add", "sub", "mul", "and", "or", "xor"])
        self.define(type_, f"{opcode} {type_} {self.pick(type_)}, {self.pick(type_)}")

    def extreme(self, type_: str) -> None:
        name = self.dice.choice(["smin", "smax", "umin", "umax", "uadd.sat", "ssub.sat"])
        self.define(
            type_,
            f"call {type_} @llvm.{name}.{type_}({type_} {self.pick(type_)}, {type_} {self.pick(type_)})",
        )

    def choice(self, type_: str) -> None:
        predicate = self.dice.choice(["eq", "ne", "slt", "sge", "ult", "ugt"])
        condition = self.define("i1", f"icmp {predicate} {type_} {self.pick(type_)}, {self.pick(type_)}")
        self.define(type_, f"select i1 {condition}, {type_} {self.pick(type_)}, {type_} {self.pick(type_)}")

    def guarded_shift(self, type_: str) -> None:
        bits = _width(type_)
        wide = self.dice.choice([one for one in [type_, "i64"] if _width(one) >= bits])
        amount, value = self.pick(wide, False), self.pick(type_)
        tests = [
            f"ult {wide} {amount}, {bits}",
            f"ugt {wide} {bits}, {amount}",
            f"uge {wide} {amount}, {bits}",
        ]
        test = self.dice.choice(tests) if bits > 1 else f"eq {wide} {amount}, 0"
        condition = self.define("i1", f"icmp {test}")
        opcode = self.dice.choice(["shl", "lshr", "ashr"])
        shifted = self.define(
            type_, f"{opcode} {type_} {value}, {self.convert(wide, amount, type_)}", keep=False
        )
        arms = ["0", shifted] if test.startswith("uge") else [shifted, "0"]
        self.define(type_, f"select i1 {condition}, {type_} {arms[0]}, {type_} {arms[1]}")

    def into_the_sign(self, type_: str) -> None:
        sign = self.define(type_, f"ashr {type_} {self.pick(type_, False)}, {_width(type_) - 1}")
        top = self.define(type_, f"shl nsw {type_} {sign}, {_width(type_) - 1}")
        self.convert(type_, top, self.dice.choice(["i32", "i64"]))

    def addresses(self, type_: str) -> None:
        base = self.define("ptr", "inttoptr i64 %p0 to ptr", keep=False)
        index = self.pick(type_, False)
        for _ in range(2):
            used = self.dice.choice([type_, "i64", "i8"])
            extended = self.convert(used, self.convert(type_, index, used), self.dice.choice([used, "i64"]))
            kind = next(one for one, name in self.values if name == extended)
            address = self.define("ptr", f"getelementptr i32, ptr {base}, {kind} {extended}", keep=False)
            self.define("i64", f"ptrtoint ptr {address} to i64")
            opcode = self.dice.choice(["add", "add", "sub", "xor", "mul"])
            index = self.define(type_, f"{opcode} {type_} {index}, {self.constant(type_)}")

    def lanes(self, type_: str) -> None:
        vector, operands = f"<2 x {type_}>", []
        for _ in range(2):
            first = self.define(
                vector, f"insertelement {vector} poison, {type_} {self.pick(type_)}, i32 0", keep=False
            )
            operands.append(
                self.define(
                    vector, f"insertelement {vector} {first}, {type_} {self.pick(type_)}, i32 1", keep=False
                )
            )
        result = self.define(
            vector, f"{self.dice.choice(['add', 'mul', 'xor'])} {vector} {', '.join(operands)}", keep=False
        )
        self.define(type_, f"extractelement {vector} {result}, i32 {self.dice.choice('01')}")

    def clamp(self, _: str) -> None:
        type_ = self.dice.choice([*_FLOATS, "float", "double"])
        pair = [self.pick(type_, False), self.constant(type_)]
        compared = self.dice.sample([pair[0], self.dice.choice([pair[1], "0.0"])], 2)
        condition = self.define("i1", f"fcmp {self.dice.choice(_ORDERINGS)} {type_} {', '.join(compared)}")
        a, b = self.dice.sample(pair, 2)
        self.define(type_, f"select i1 {condition}, {type_} {a}, {type_} {b}")

    def rounding(self, _: str) -> None:
        type_, name = (
            self.dice.choice(["float", "double"]),
            self.dice.choice(["trunc", "floor", "fabs", "round"]),
        )
        self.define(type_, f"call {type_} @llvm.{name}.{_SUFFIXES[type_]}({type_} {self.pick(type_, False)})")

    def remainder(self, _: str) -> None:
        type_ = self.dice.choice(["half", "float", "double"])
        self.define(type_, f"frem {type_} {self.pick(type_, False)}, {self.pick(type_, False)}")

    def index(self, count: int) -> str:
        """Below a power of two, by way of a sum that may wrap."""
        type_ = self.dice.choice(["i8", "i32", "i64"])
        total = self.define(type_, f"add {type_} {self.pick(type_, False)}, {self.constant(type_)}")
        return f"{type_} {self.define(type_, f'and {type_} {total}, {count - 1}')}"

    def table(self, type_: str) -> None:
        """A global with an initialiser, whose rows may be vectors or have padding."""
        count, other = self.dice.choice([1, 2, 3]), self.dice.choice(["i8", "i16", "i64"])
        vector, space = f"<{count} x {type_}>", f"addrspace({self.dice.choice('14')})"
        row, name = f"{{ {other}, {vector}, {type_} }}", f"@{self.name}_table{len(self.globals)}"

        def values() -> str:
            lanes = ", ".join(f"{type_} {self.constant(type_)}" for _ in range(count))
            first, last = f"{other} {self.constant(other)}", f"{type_} {self.constant(type_)}"
            return f"{row} {{ {first}, {vector} <{lanes}>, {last} }}"

        self.globals.append(f"{name} = {space} global [4 x {row}] [{', '.join(values() for _ in range(4))}]")
        start = f"getelementptr {row}, ptr {space} {name}, {self.index(4)}"
        lanes = self.define(
            vector, f"load {vector}, ptr {space} {self.define('ptr', f'{start}, i32 1', False)}", False
        )
        self.define(type_, f"extractelement {vector} {lanes}, i32 {self.dice.randrange(count)}")
        self.define(type_, f"load {type_}, ptr {space} {self.define('ptr', f'{start}, i32 2', False)}")

    def memory(self, type_: str) -> tuple[str, str]:
        """Two of four elements that have been written, on the stack or in global or shared memory."""
        pointer, base = self.dice.choice([("ptr", "%global"), ("ptr addrspace(3)", "%shared"), ("ptr", "")])
        base = base or self.define("ptr", f"alloca [4 x {type_}], align 16", keep=False)

        def element(index: str) -> str:
            return (
                f"{pointer} {self.define('ptr', f'getelementptr {type_}, {pointer} {base}, {index}', False)}"
            )

        for position in range(4):
            self.lines.append(f"store {type_} {self.pick(type_)}, {element(f'i32 {position}')}")
        return element(self.index(4)), element(self.index(4))

    def slots(self, type_: str) -> None:
        first, second = self.memory(type_)
        self.lines.append(f"store {type_} {self.pick(type_)}, {first}")
        self.define(type_, f"load {type_}, {second}")

    def atomic(self, _: str) -> None:
        type_ = self.dice.choice(["i8", "i16", "i32", "i64", "float", "double"])
        (first, second), order = self.memory(type_), self.dice.choice(["monotonic", "acquire", "seq_cst"])
        operations = ["fadd", "fsub", "xchg"] if type_ in _FLOATS else [*_UPDATES, "cmpxchg"]
        operation, value = self.dice.choice(operations), f"{type_} {self.pick(type_)}"
        if operation == "cmpxchg":
            pair = self.define(
                "", f"cmpxchg {first}, {type_} {self.pick(type_)}, {value} {order} {order}", False
            )
            self.define("i1", f"extractvalue {{ {type_}, i1 }} {pair}, 1")
        else:
            self.define(type_, f"atomicrmw {operation} {first}, {value} {order}")
        self.define(type_, f"load {type_}, {second}")

    def odd_vector(self, type_: str) -> None:
        """Through memory, where lanes of odd widths are packed."""
        count = self.dice.choice([3, 5] if _width(type_) <= 64 else [3])
        vector, value = f"<{count} x {type_}>", "poison"
        for lane in range(count):
            value = self.define(
                vector, f"insertelement {vector} {value}, {type_} {self.pick(type_)}, i32 {lane}", False
            )
        value = self.define(vector, f"{self.dice.choice(['add', 'mul'])} {vector} {value}, {value}", False)
        self.lines.append(f"store {vector} {value}, ptr %global, align 8")
        value = self.define(vector, f"load volatile {vector}, ptr %global, align 8", False)
        self.define(type_, f"extractelement {vector} {value}, i32 {self.dice.randrange(count)}")

    def frozen(self, type_: str) -> None:
        """Lanes of any count, from memory of any alignment."""
        type_ = self.dice.choice(["i8", "i16", "half", "i32", type_ if type_ != "i128" else "i64"])
        count = self.dice.randint(2, 7)
        vector = f"<{count} x {type_}>"
        for word in range(8):
            at = self.define("ptr", f"getelementptr i64, ptr %global, i32 {word}", False)
            self.lines.append(f"store volatile i64 {self.dice.choice(['%p0', '%p1'])}, ptr {at}")
        value = self.define(vector, f"load {vector}, ptr %global, align {self.dice.choice('1248')}", False)
        value = self.define(vector, f"freeze {vector} {value}", False)
        self.lines.append(f"store {vector} {value}, ptr addrspace(3) %shared, align {self.dice.choice('18')}")
        value = self.define(vector, f"load volatile {vector}, ptr addrspace(3) %shared, align 8", False)
        self.define(type_, f"extractelement {vector} {value}, i32 {self.dice.randrange(count)}")

    def callee(self, returns: str, parameters: str, attributes: str, *lines: str) -> str:
        """A new function, whose result is `%r`."""
        name = f"@{self.name}_callee{len(self.globals)}"
        body = "".join(f"  {line}\n" for line in lines)
        head = f"define internal {returns} {name}({parameters}) noinline {attributes}"
        self.globals.append(f"{head} {{\n{body}  ret {returns} %r\n}}")
        return name

    def by_value(self, _: str) -> None:
        """The callee changes its copy, and the caller's stays as it was."""
        type_ = self.dice.choice(["i8", "i16", "i32", "i64"])
        byval = f"ptr byval([4 x {type_}]) align 16"
        change = self.dice.choice(
            [
                f"%old = atomicrmw {self.dice.choice(_UPDATES)} ptr %at, {type_} %x monotonic",
                f"%pair = cmpxchg ptr %at, {type_} 0, {type_} %x monotonic monotonic",
                f"store {type_} %x, ptr %at",
            ]
        )
        callee = self.callee(
            type_,
            f"{byval} %copy, {type_} %x",
            "",
            f"%base = {self.dice.choice(['freeze ptr %copy', 'getelementptr i8, ptr %copy, i32 0'])}",
            f"%at = getelementptr {type_}, ptr %base, i32 {self.dice.randrange(2)}",
            change,
            f"%r = load {type_}, ptr %copy",
        )
        slot = self.define("ptr", f"alloca [4 x {type_}], align 16", False)
        self.lines.append(f"store [4 x {type_}] zeroinitializer, ptr {slot}")
        self.lines.append(f"store {type_} {self.pick(type_)}, ptr {slot}")
        self.define(type_, f"call {type_} {callee}({byval} {slot}, {type_} {self.pick(type_)})")
        self.define(type_, f"load {type_}, ptr {slot}")

    def denormal(self, _: str) -> None:
        """No result is denormal where the mode may flush it. `for_the_host` spells out the mode of inputs."""
        type_ = self.dice.choice(list(_FRACTION_BITS))
        word = _FLOATS[type_]
        output, input_ = self.dice.choices(_DENORMAL_MODES, k=2)
        key = self.dice.choice(["denormal-fp-math", "denormal-fp-math-f32"])
        applies = key == "denormal-fp-math" or type_ == "float"
        read = f"%in = freeze {type_} %x ; as {input_ if applies else 'ieee'} of {type_}"
        uses = [
            [read, f"%r = fmul {type_} %in, {_LARGE[type_]}"],
            [read, f"%c = fcmp ogt {type_} %in, 0.0", f"%r = uitofp i1 %c to {type_}"],
            [f"%r = fneg {type_} %x"],
            [f"%r = call {type_} @llvm.fabs.{_SUFFIXES[type_]}({type_} %x)"],
        ]
        callee = self.callee(type_, f"{type_} %x", f'"{key}"="{output},{input_}"', *self.dice.choice(uses))
        mask = 1 << _width(type_) - 1 | (1 << _FRACTION_BITS[type_]) - 1
        bits = self.define(word, f"and {word} {self.pick(word, False)}, {mask}", False)
        value = self.define(type_, f"bitcast {word} {bits} to {type_}", False)
        self.define(type_, f"call {type_} {callee}({type_} {value})")

    def result(self) -> str:
        """All values are mixed into one. Any NaN counts as 0, since its bits are open."""
        total = "0"
        for type_, value in self.values[len(PARAMETERS) :][-5:]:
            if type_ in _FLOATS:
                is_nan = self.define("i1", f"fcmp uno {type_} {value}, 0.0")
                bits = self.define(_FLOATS[type_], f"bitcast {type_} {value} to {_FLOATS[type_]}")
                type_ = _FLOATS[type_]
                value = self.define(type_, f"select i1 {is_nan}, {type_} 0, {type_} {bits}")
            spread = self.define("i64", f"mul i64 {total}, 31")
            total = self.define("i64", f"add i64 {spread}, {self.convert(type_, value, 'i64')}")
        return total


def random_function(name: str, dice: random.Random) -> str:
    """After `PARAMETERS` it takes 64 bytes of global and 64 of shared memory."""
    function = _Function(name, dice)
    shapes = [
        function.arithmetic,
        function.arithmetic,
        function.extreme,
        function.choice,
        function.guarded_shift,
        function.into_the_sign,
        function.addresses,
        function.lanes,
        function.clamp,
        function.clamp,
        function.rounding,
        function.remainder,
        function.table,
        function.slots,
        function.atomic,
        function.odd_vector,
        function.frozen,
        function.by_value,
        function.denormal,
    ]
    for _ in range(dice.randint(1, 3)):
        dice.choice(shapes)(dice.choice(_INTEGERS))
    result = function.result()
    parameters = ", ".join(f"{type_} %p{i}" for i, type_ in enumerate(PARAMETERS))
    body = "".join(f"  {line}\n" for line in function.lines)
    head = "".join(f"{line}\n" for line in function.globals)
    parameters += ", ptr %global, ptr addrspace(3) %shared"
    text = f"{head}define i64 @{name}({parameters}) {{\n{body}  ret i64 {result}\n}}\n"
    if dice.random() < 0.3:
        type_ = dice.choice([*_INTEGERS, *_FLOATS])
        aliased = re.sub(rf"(?<![\w.])(?<!of ){type_}(?![\w.])", f"%{name}_type", text)
        return f"%{name}_type = type {type_}\n{aliased}"
    return text


def for_the_host(text: str) -> str:
    """The host heeds no denormal mode, so each input that must be zero is made so."""

    def flushed(found: re.Match[str]) -> str:
        name, _, value, mode, type_ = found.groups()
        if mode == "ieee":
            return found[0]
        suffix = _SUFFIXES[type_]
        sign = value if mode == "preserve-sign" else "1.0"
        return f"""{name}.is = call i1 @llvm.is.fpclass.{suffix}({type_} {value}, i32 144)
  {name}.zero = call {type_} @llvm.copysign.{suffix}({type_} 0.0, {type_} {sign})
  {name} = select i1 {name}.is, {type_} {name}.zero, {type_} {value}"""

    return re.sub(r'"denormal-fp-math[-\w]*"="[^"]*"', "", _FLUSHED_INPUT.sub(flushed, text))
