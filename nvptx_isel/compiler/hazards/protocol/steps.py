"""What an instruction is to the protocol, judged by its opcode.

An intrinsic is judged by the one it prints.
"""

from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

from ....ir.instructions import Instruction
from ....ptx.declarations import type_bytes
from ....ptx.operands import Operands
from ...analysis.calls import NOT_GIVEN, Given
from ...analysis.values import Values

_MENTIONS = "mbarrier", "async", "proxy", "tensormap"
"""A statement with one of these that cannot be read may do anything."""
_HARMLESS = (
    *(
        f"{name}."
        for name in ("wgmma", "tcgen05", "prefetch", "applypriority", "fence", "membar", "st", "red")
    ),
    *(f"cp.async.{name}" for name in ("ca", "cg", "wait_group", "wait_all", "bulk.prefetch")),
    *("multimem.st.", "multimem.red.", "mbarrier.pending_count"),
)
_TENSOR_CORE_WORK = "tcgen05.mma", "tcgen05.cp", "tcgen05.shift"
_SPACES = "global", "shared::cta", "shared::cluster"
_ACCESSES = {
    "st": ("write",),
    "stmatrix": ("write",),
    "red": ("write",),
    "atom": ("write", "read"),
    "ld": ("read",),
    "ldmatrix": ("read",),
}
_BARRIER_OPERATIONS = {
    "init": ("init", "count"),
    "arrive": ("arrive", "count"),
    "arrive_drop": ("arrive", "count"),
    "expect_tx": ("expect", "bytes"),
    "complete_tx": ("complete", "bytes"),
    "test_wait": ("wait", "state"),
    "try_wait": ("wait", "state"),
    "inval": ("use", ""),
    "check_layout": ("use", ""),
}


class Meaning(NamedTuple):
    kinds: frozenset[str]
    roles: Mapping[str, str]
    """The text of each operand that matters."""


class Guard(NamedTuple):
    """An instruction runs if `operand` equals `number`, or if it does not."""

    operand: Given
    number: int
    is_equal: bool
    place: object = None
    """For a guard that cannot be followed, what tells it from others."""


class Step:
    """An instruction, or a statement of inline asm, that the rules know."""

    guard: Guard | None = None
    is_in_asm_loop = False
    number = 0
    """Its place among the steps of its kernel."""

    def __init__(
        self, kinds: frozenset[str], opcode: str, instruction: Instruction, operands: Mapping[str, Given]
    ) -> None:
        self.kinds = kinds
        self.opcode = opcode
        self.instruction = instruction
        self._operands = operands

    def operand(self, role: str) -> Given:
        """One that is absent, or that cannot be followed, is `NOT_GIVEN`."""
        return self._operands.get(role, NOT_GIVEN)

    def is_disabled(self, values: Values) -> bool:
        if not self.guard:
            return False
        number = values.constant(self.guard.operand)
        return number is not None and (number == self.guard.number) != self.guard.is_equal

    @property
    def position(self) -> int:
        """In the order of the text."""
        return self.instruction.index

    @property
    def words(self) -> list[str]:
        return self.opcode.split(".")

    @property
    def bit(self) -> int:
        """Sets of steps are integers."""
        return 1 << self.number

    @property
    def is_multicast(self) -> bool:
        return ".multicast" in self.opcode


class Fault(NamedTuple):
    code: str
    step: Step
    message: str
    help: str
    related: Step | None = None
    """What `{line}` in the message is the line of."""


def mentions(text: str) -> list[str]:
    return [word for word in _MENTIONS if word in text]


def _meaning(*kinds: str, **roles: str) -> Meaning:
    return Meaning(frozenset(kinds), {role: text for role, text in roles.items() if text})


@lru_cache(maxsize=4096)
def meaning(opcode: str, operands: Operands) -> Meaning | None:
    """None for an instruction that does not matter. One that cannot be read has the kind `opaque`."""
    words = opcode.split(".")
    addresses, scalars = _addresses_and_scalars(operands)
    if words[0] == "call":
        return _meaning("opaque")
    if words[0] in ("bar", "barrier"):
        return None if "warp" in words else _meaning("meeting")
    if opcode.startswith(_TENSOR_CORE_WORK):
        return _meaning("tensor-core")
    if opcode.startswith("tcgen05.alloc"):
        return _meaning("allocate", columns="".join(scalars[:1]))
    if not mentions(opcode):
        return _access(words, addresses)
    found = None if "$" in opcode else _asynchronous(opcode, words, addresses, scalars)
    return found or (None if opcode.startswith(_HARMLESS) and "$" not in opcode else _meaning("opaque"))


def _addresses_and_scalars(operands: Operands) -> tuple[list[str], list[str]]:
    """The first value in each pair of square brackets, and the bare values after the first pair."""
    addresses, scalars, values, depth = list[str](), [], iter(operands.values), 0
    for before, mark in zip(" " + operands.shape, operands.shape, strict=False):
        if mark in "[{":
            depth += 1
        elif mark in "]}":
            depth -= 1
        elif mark == "_":
            value = next(values)
            if before == "[":
                addresses.append(value)
            elif not depth and (addresses or "[" not in operands.shape):
                scalars.append(value)
    return addresses, scalars


def _access(words: list[str], addresses: list[str]) -> Meaning | None:
    kinds = _ACCESSES.get(words[0])
    if not kinds or not addresses or any(word.startswith(("local", "param", "const")) for word in words):
        return None
    if "global" in words and "write" not in kinds:
        return None
    size = 16
    if "matrix" not in words[0]:
        lanes = next((int(word[1]) for word in words if word in ("v2", "v4", "v8")), 1)
        size = lanes * type_bytes(words[-1]) or 1
    return _meaning(*kinds, address=addresses[0], size=str(size))


def _asynchronous(opcode: str, words: list[str], addresses: list[str], scalars: list[str]) -> Meaning | None:
    first, scalar = "".join(addresses[:1]), "".join(scalars[:1])
    if words[0] == "mbarrier":
        return _on_barrier(words, first, scalar)
    if words[0] in ("fence", "membar"):
        return _fence(words, first)
    if words[0] == "tensormap" and addresses:
        if "cp_fenceproxy" in words:
            return _meaning("map-write", "map-release", address=first)
        return _meaning("map-write", address=first) if "replace" in words else None
    if opcode.startswith(("cp.async.mbarrier.arrive", "tcgen05.commit")) and addresses:
        return _meaning("arrive", barrier=first, count="1")
    if "commit_group" in words and words[0] == "cp":
        return _meaning("commit" if "bulk" in words else "plain-commit")
    if opcode.startswith("cp.async.bulk.wait_group"):
        return _meaning("group-wait", pending=scalar)
    if "bulk" in words and words[0] in ("cp", "multimem"):
        return _copy(words, addresses, scalar)
    if words[0] in ("st", "red", "clusterlaunchcontrol") and "mbarrier" in opcode and len(addresses) > 1:
        return _meaning("complete", barrier=addresses[-1])
    return None


def _on_barrier(words: list[str], barrier: str, scalar: str) -> Meaning | None:
    if len(words) < 2 or words[1] not in _BARRIER_OPERATIONS or not barrier:
        return None
    kind, role = _BARRIER_OPERATIONS[words[1]]
    if kind == "arrive" and "expect_tx" in words:
        return _meaning("arrive", "expect", barrier=barrier, bytes=scalar, count="1")
    if kind == "arrive":
        is_multicast = any(word.startswith("multicast") for word in words)  # Its mask may come first.
        return _meaning(kind, barrier=barrier, count="" if is_multicast else scalar or "1")
    return _meaning(kind, barrier=barrier, **{"parity" if "parity" in words else role: scalar})


def _fence(words: list[str], address: str) -> Meaning | None:
    if "tensormap::generic" in words:
        return _meaning("map-acquire", address=address) if "acquire" in words else _meaning("map-release")
    if "proxy" in words and any(word.startswith("async") for word in words) and "global" not in words:
        return _meaning("proxy-fence")
    return None


def _copy(words: list[str], addresses: list[str], size: str) -> Meaning | None:
    spaces = [word for word in words if word in _SPACES]
    is_tensor = "tensor" in words
    if "prefetch" in words:
        return _meaning("tensor", map=addresses[0]) if is_tensor and addresses else None
    if len(spaces) != 2 or len(addresses) < 2:
        return None
    kinds = ["tensor" if is_tensor else "bulk"]
    roles = {"map": addresses[0 if spaces[0] == "global" else 1]} if is_tensor else {"size": size}
    if spaces[1] != "global":
        kinds.append("reads-shared")
        roles["source"] = addresses[1]
    if spaces[0] == "global" and "bulk_group" in words:
        return _meaning("store", *kinds, **roles)
    if spaces[0] != "global" and len(addresses) > 2:
        return _meaning("load", *kinds, destination=addresses[0], barrier=addresses[2], **roles)
    return None
