"""Calls between Python and native code. Each passes its values in an array of 64-bit words.

A call of Python has a description, which is kept in the cache beside the machine code. It is a tree of lists,
each of which starts with its kind: `["call", ["global", "math", "gcd"], [["word", 0, "int"], …], {}]`.
"""

import ctypes
import struct
import sys
from collections.abc import Callable
from functools import reduce
from typing import Any

from .functions import NativeFunction
from .structs import value_of, word_of
from .types import STRUCTS, Type, stored_as

_Words = ctypes.POINTER(ctypes.c_int64)
_Callback = ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.c_int64, _Words)
_Entry = ctypes.PYFUNCTYPE(ctypes.c_uint8, _Words)
_SUCCESS = 1

_raised: list[BaseException] = []
"""The exception that is on its way through native code."""


def _to_word(value: Any, type_: Type) -> int:
    if type_.kind == "float":
        return int(struct.unpack("q", struct.pack("d", value))[0])
    return int(value) if type_.kind in ("int", "bool") else word_of(value, type_)


def _from_word(word: int, type_: Type) -> Any:
    if type_.kind == "float":
        return struct.unpack("d", struct.pack("q", word))[0]
    if type_.kind == "bool":
        return bool(word)
    return word if type_.kind == "int" else value_of(word, type_)


def _named_type(name: str) -> Type:
    return Type("struct", "ptr", STRUCTS[name]) if name in STRUCTS else Type(name, "")


def _evaluate(description: list[Any], words: Any) -> Any:
    match description:
        case ["constant", value]:
            return value
        case ["word", position, name]:
            return _from_word(words[position], _named_type(name))
        case ["global", module, name]:
            return reduce(getattr, name.split("."), sys.modules[module])
        case ["attribute", owner, name]:
            return getattr(_evaluate(owner, words), name)
        case ["join", parts]:
            return "".join(_evaluate(part, words) for part in parts)
        case ["format", value, how]:
            return format(_evaluate(value, words), _evaluate(how, words))
        case ["call", function, arguments, keywords]:
            named = {name: _evaluate(one, words) for name, one in keywords.items()}
            return _evaluate(function, words)(*[_evaluate(one, words) for one in arguments], **named)
        case ["raise", call]:
            raise _evaluate(call, words)
        case ["result", call, name]:
            words[0] = _to_word(_evaluate(call, words), _named_type(name))
    return None


def interpreter(descriptions: list[Any]) -> Any:
    """The C function through which native code makes the calls with some descriptions."""

    def call(number: int, words: Any) -> int:
        try:
            _evaluate(descriptions[number], words)
        except BaseException as error:
            _raised.append(error)
            return 0
        return _SUCCESS

    return _Callback(call)


def caller(function: NativeFunction, address: int) -> Callable[..., Any]:
    """What Python calls to run an entry."""
    types = [stored_as(annotation).type for annotation in function.parameters.values()]
    result = stored_as(function.annotations["return"]).type
    run = _Entry(address)
    array = ctypes.c_int64 * (len(types) + 1)

    def call(*arguments: Any) -> Any:
        words = array(*[_to_word(argument, type_) for argument, type_ in zip(arguments, types, strict=True)])
        if run(words) & 1:
            # Only a signal's handler can raise in a callback before its `try`.
            raise _raised.pop() if _raised else KeyboardInterrupt
        return _from_word(words[len(types)], result)

    return call
