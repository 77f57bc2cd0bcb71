"""Which globals an address may lie in."""

from typing import NamedTuple

from ...ir.values import UNKNOWN
from .calls import Given
from .values import REMOTE, Linear, Unknown, Values

_MOST_CHOICES = 80
_MAPPED = "mapa"
"""Among the globals, this says that some alternative is in another CTA."""


class Address(NamedTuple):
    value: Linear
    variables: frozenset[str] | None
    """The globals that it may lie in. None if it may be anything."""
    is_remote: bool

    @property
    def variable(self) -> str | None:
        return min(self.variables) if self.variables and len(self.variables) == 1 else None

    @property
    def offset(self) -> int | None:
        """From the start of its global, if that is a constant."""
        is_constant = all(term is REMOTE or term.value.text == self.variable for term, _ in self.value.terms)
        return self.value.offset if self.variable and is_constant else None

    def __str__(self) -> str:
        return described(self.variable, self.offset) if self.variable else "an address of unknown origin"


def described(variable: str, offset: int | None) -> str:
    if offset is None:
        return f"{variable} at a run-time offset"
    return f"{variable}+{offset}" if offset else variable


class Addresses:
    def __init__(self, values: Values) -> None:
        self._values = values
        self._known: dict[Linear, Address] = {}

    def of(self, given: Given) -> Address:
        value = self._values.given(given)
        if not value:
            return Address(Unknown(UNKNOWN).alone, None, False)
        if value not in self._known:
            names = self._origin(value, {})
            is_remote = (REMOTE, 1) in value.terms or _MAPPED in (names or ())
            self._known[value] = Address(value, (names - {_MAPPED} or None) if names else None, is_remote)
        return self._known[value]

    def _origin(self, value: Linear, seen: dict[Unknown, frozenset[str] | None]) -> frozenset[str] | None:
        """The globals behind a value, through `phi` and `select`. An index has none."""
        found = None
        for unknown, coefficient in value.terms:
            if coefficient != 1 or unknown is REMOTE:
                continue
            if unknown not in seen:
                is_global = unknown.value.kind == "global"
                seen[unknown] = frozenset([unknown.value.text]) if is_global else self._choices(unknown, seen)
            if (names := seen[unknown]) is not None:
                found = names | (found or frozenset())
        return found | {_MAPPED} if found is not None and (REMOTE, 1) in value.terms else found

    def _choices(self, unknown: Unknown, seen: dict[Unknown, frozenset[str] | None]) -> frozenset[str] | None:
        operation = unknown.operation
        if not operation or operation.opcode not in ("phi", "select") or len(seen) > _MOST_CHOICES:
            return None
        seen[unknown] = found = frozenset[str]()
        for choice in operation.operands[1:] if operation.opcode == "select" else operation.operands:
            names = found if choice.kind == "undefined" else self._origin(self._values.of(choice), seen)
            if names is None:
                return None
            found |= names
        return found
