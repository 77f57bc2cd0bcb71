"""With which layout each barrier is initialised."""

from collections import defaultdict
from collections.abc import Callable
from math import gcd

from ...ir.entities import Function
from ..analysis.places import Alternatives, Place, Root
from ..select.asm import templates
from ..select.matches import Matched, Use


class _Inits:
    """Those on one root, by the step between the places that each may name. A step of 0 is one place."""

    def __init__(self) -> None:
        self.by_step: dict[int, dict[int, set[str]]] = defaultdict(lambda: defaultdict(set))
        self._by_residue: dict[tuple[int, int], dict[int, set[str]]] = {}

    def layouts_at(self, place: Place) -> set[str]:
        found = set()
        for step, offsets in self.by_step.items():
            common = gcd(step, _step(place))
            if (step, common) not in self._by_residue:
                self._by_residue[step, common] = residues = defaultdict[int, set[str]](set)
                for offset, layouts in offsets.items():
                    residues[_residue(offset, common)] |= layouts
            found |= self._by_residue[step, common].get(_residue(place.offset, common), set())
        return found


def _step(place: Place) -> int:
    return gcd(*(stride.bytes for stride in place.strides))


def _residue(offset: int, step: int) -> int:
    return offset % step if step else offset


class Layouts:
    def __init__(self, matched: Matched, uses: list[Use], places: Callable[[Use, int], Alternatives]) -> None:
        self._inits: dict[tuple[Function | None, Root], _Inits] = defaultdict(_Inits)
        """By function, and for None in the whole module."""
        read = {use.statement for use in matched.asm_matches}
        statements = {
            statement for asm in templates(matched.functions).values() for statement in asm.statements
        }
        self._is_uncertain = any("layout::v1" in statement.opcode for statement in statements - read)
        """Whether a barrier that cannot be told from the others gets layout::v1."""
        for use in uses:
            if "layout" not in use.form.facts or not (slots := use.form.signature.positions("mbar")):
                continue
            function, layout = use.function, use.form.facts["layout"]
            for place in places(use, slots[0]) or [Place(None)]:
                is_parameter = place.root and place.root.kind == "parameter"
                is_chosen_by_callers = is_parameter and not matched.module.is_kernel(function)
                if layout != "0" and (not place.root or is_chosen_by_callers):
                    self._is_uncertain = True
                if place.root:
                    for scope in function, None:
                        self._inits[scope, place.root].by_step[_step(place)][place.offset].add(layout)

    def is_default(self, function: Function, place: Place) -> bool:
        """A function's own inits count if it has any, and else those of the module."""
        if self._is_uncertain or not place.root:
            return False
        own, anywhere = (self._inits[scope, place.root].layouts_at(place) for scope in (function, None))
        return (own or anywhere) == {"0"}
