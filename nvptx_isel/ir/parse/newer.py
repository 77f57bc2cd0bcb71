"""What LLVM 23 and 24 print and LLVM 22 cannot read, and how to tell it the same."""

from collections.abc import Sequence

# A function attribute becomes a string attribute, which means nothing to LLVM, since a group may not be
# empty. None of these changes what the code computes.
HINTS = {"flatten": '"flatten"', "noipa": '"noipa"', "nooutline": '"nooutline"', "nofreeobj": ""}
_HINTS_WITH_A_NUMBER = "prefalign", "dead_on_return"
_MODES = {
    "ieee": "ieee",
    "dynamic": "dynamic",
    "preservesign": "preserve-sign",
    "positivezero": "positive-zero",
}
MODES_ADVICE = f"its modes are {', '.join(_MODES)}"

# For each: its name in a message, and what to write instead.
BYTE_TYPE = "the byte type {}", "use an integer type of the same width"
ATOMIC_WORDS = {
    "elementwise": ("elementwise atomics, such as atomicrmw {}", "use one atomic for each element"),
    "fmaximumnum": ("atomicrmw {}", "use fmax, or a cmpxchg loop"),
    "fminimumnum": ("atomicrmw {}", "use fmin, or a cmpxchg loop"),
}

OLDER_FLAGS = {"addrspacecast": (), "sitofp": (), "uitofp": ("nneg",)}
"""The casts that have gained flags, with those that LLVM 22 takes."""


def older_attribute(name: str, tokens: Sequence[str]) -> str | None:
    """What stands for an attribute, given the tokens in its brackets. None if LLVM 22 reads it as it is."""
    if name in HINTS:
        return HINTS[name]
    if name in _HINTS_WITH_A_NUMBER and tokens:
        return ""
    if name == "memory" and "target_mem:" in (inside := "".join(tokens)):
        items = []
        for item in inside.split(","):
            place, _, access = item.partition(":")
            items += [f"target_mem0:{access}", f"target_mem1:{access}"] if place == "target_mem" else [item]
        return f"memory({', '.join(items).replace(':', ': ')})"
    return None


def denormal_modes(tokens: Sequence[str]) -> dict[str, str] | None:
    """The string attributes for a `denormal_fpenv`, if there are any."""
    attributes = {}
    for item in "".join(tokens).split(","):
        name = '"denormal-fp-math-f32"' if item.startswith("float:") else '"denormal-fp-math"'
        modes = item.removeprefix("float:").split("|")
        if len(modes) > 2 or not all(mode in _MODES for mode in modes):
            return None
        attributes[name] = f"{_MODES[modes[0]]},{_MODES[modes[-1]]}"
    if '"denormal-fp-math"' in attributes:  # It speaks for float too.
        attributes.setdefault('"denormal-fp-math-f32"', attributes['"denormal-fp-math"'])
    return attributes
