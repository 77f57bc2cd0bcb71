"""Read a launch file. It is a stored format: docs/run.md describes it."""

import os
import tomllib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from math import prod
from typing import Any

import ml_dtypes
import numpy as np
from numpy.lib.format import open_memmap

from ...diagnostics import CompileError, UsageError, about_file, did_you_mean, listed, usage_error
from ...files import read_file
from ...limits import MAX_LAUNCH_BYTES, RUN_MEMORY
from ..base.arrays import Array
from ..runtime.settings import whole_number
from .tensor_map import Fields, TensorMap

LAUNCH_KEYS = "kernel", "grid", "block", "cluster", "shared"
BUDGET_KEYS = "max_instructions", "max_memory"
_ARRAY_KEYS = "file", "shape", "dtype", "fill", "save", "expect", "rtol", "atol"
_IM2COL_KEYS = "pixels", "channels", "lower", "upper"
_PLAIN = "bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 float32 float64"
_NARROW = "bfloat16 float8_e4m3fn float8_e5m2 float8_e8m0fnu"
_DTYPES = {
    **{name: np.dtype(name) for name in _PLAIN.split()},
    **{name: np.dtype(getattr(ml_dtypes, name)) for name in _NARROW.split()},
}


@dataclass(frozen=True)
class NamedArray:
    values: Array
    save: str | None
    expected: Array | None
    rtol: float
    atol: float


def _table(value: object, keys: Iterable[str], required: Iterable[str] = ()) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise usage_error(f"this must be a table, not {value!r}")
    for key in sorted(value.keys() - {*keys}):
        raise usage_error(
            f"unknown key {key!r}", *did_you_mean(key, keys) or [f"the keys are {listed(keys)}"]
        )
    for key in sorted({*required} - value.keys()):
        raise usage_error(f"the key {key!r} is missing")
    return value


def _tolerance(table: dict[str, Any], key: str) -> float:
    value = table.get(key, 0)
    if (
        not isinstance(value, int | float)
        or not 0 <= value < 1e300
        or (key in table and "expect" not in table)
    ):
        raise usage_error(f"{key} must be a number of at least 0, beside expect")
    return value


def _numbers(value: object, shape: tuple[int, ...], key: str) -> Array:
    """A number, or nested lists of them, as Python's own numbers, which lose no bit."""
    try:
        numbers = np.array(value, object)
        if all(isinstance(number, int | float) for number in numbers.flat):
            return np.broadcast_to(numbers, numbers.shape if numbers.size == 1 and shape else shape)
    except (ValueError, RuntimeError):
        pass
    raise usage_error(f"{key} must be numbers that fit an array with the shape {shape}")


def _converted(value: object, dtype: np.dtype[Any], shape: tuple[int, ...], key: str) -> Array:
    """Floats are rounded to the type. One that is beyond its range stays as it is, in an array of doubles."""
    numbers = _numbers(value, shape, key)
    try:
        if dtype.kind in "biu":
            values = np.array([int(number) for number in numbers.flat], dtype).reshape(numbers.shape)
            if (values.astype(object) != numbers).any():
                raise ValueError
        else:
            wide = numbers.astype(np.float64)
            values = wide.astype(dtype)
            is_lost = np.isfinite(wide) != np.isfinite(values.astype(np.float64))
            if is_lost.any():
                values = np.where(is_lost, wide, values.astype(np.float64))
        return np.broadcast_to(values, shape).copy()
    except (ValueError, OverflowError):
        raise usage_error(
            f"{key} must be numbers that fit an array of {dtype.name} with the shape {shape}"
        ) from None


class LaunchFile:
    def __init__(self, path: str) -> None:
        self.path = path
        self.files = [path]
        """All that it reads."""
        self.arrays: dict[str, NamedArray] = {}
        self.args: list[object] = []
        self.names: dict[int, str] = {}
        """Of the arguments that are arrays or maps."""
        with self.blaming():
            self.table = _table(self._parse(), [*LAUNCH_KEYS, *BUDGET_KEYS, "args", "arrays"])
            arrays, args = self.table.get("arrays", {}), self.table.get("args", [])
            if not isinstance(arrays, dict) or not isinstance(args, list):
                raise usage_error("args must be a list, and arrays a table")
        for name, entry in arrays.items():
            with self.blaming(f"arrays.{name}: "), np.errstate(all="ignore"):
                self.arrays[name] = self._array(_table(entry, _ARRAY_KEYS))
        for position, entry in enumerate(args):
            with self.blaming(f"args[{position}]: "):
                self.args.append(self._argument(position, entry))

    @contextmanager
    def blaming(self, key: str = "") -> Iterator[None]:
        """A wrong launch is the fault of this file."""
        try:
            yield
        except MemoryError:
            raise UsageError(
                about_file(self.path, "usage", key + "this machine has too little memory")
            ) from None
        except UsageError as error:
            first = error.diagnostics[0]
            raise UsageError(about_file(self.path, "usage", key + first.message, help=first.help)) from None

    def _parse(self) -> dict[str, Any]:
        try:
            data = read_file(self.path, self.path)
            if len(data) > MAX_LAUNCH_BYTES:
                raise usage_error(f"the launch file is larger than the limit of {MAX_LAUNCH_BYTES >> 20} MiB")
            return tomllib.loads(data.decode("utf-8-sig"))
        except CompileError as error:
            raise usage_error(error.diagnostics[0].message) from None
        except (ValueError, RecursionError) as error:
            raise usage_error(f"the launch file is not TOML: {error}") from None

    def _beside(self, key: str, name: object) -> str:
        if not isinstance(name, str) or not name or "\0" in name:
            raise usage_error(f"{key} must be the name of a file, not {name!r}")
        return os.path.join(os.path.dirname(self.path), name)

    def _load(self, key: str, name: object, dtype: np.dtype[Any] | None) -> Array:
        """A `.npy` file does not record the narrow floats, so their bytes are taken as `dtype`."""
        path = self._beside(key, name)
        self.files.append(path)
        if not os.path.isfile(path):
            raise usage_error(f"there is no file {path}")
        try:
            stored = open_memmap(path, mode="r")
        except Exception as error:  # NumPy's reader of the header raises many kinds.
            raise usage_error(f"{path} is not a .npy file of numbers: {error}") from None
        if stored.nbytes > RUN_MEMORY:
            raise usage_error(f"{path} is larger than the limit of {RUN_MEMORY >> 30} GiB")
        values = np.array(stored, stored.dtype.newbyteorder("="), order="C")
        if values.dtype.kind == "V" and dtype is not None and dtype.itemsize == values.itemsize:
            return values.view(dtype)
        if values.dtype.name not in _DTYPES:
            raise usage_error(
                f"{path} holds {values.dtype}, which is no type of number", "give a narrow float as dtype"
            )
        return values

    def _array(self, table: dict[str, Any]) -> NamedArray:
        name = table.get("dtype")
        if "dtype" in table and (not isinstance(name, str) or name not in _DTYPES):
            raise usage_error(
                f"unknown dtype {name!r}",
                *did_you_mean(str(name), _DTYPES) or [f"use {listed(_DTYPES, 'or')}"],
            )
        dtype = _DTYPES[name] if name else None
        if "file" in table:
            _table(table, [key for key in _ARRAY_KEYS if key not in ("shape", "fill")])
            values = self._load("file", table["file"], dtype)
            if dtype is not None and values.dtype != dtype:
                raise usage_error(f"the file holds {values.dtype.name}, not {dtype.name}")
        else:
            values = self._made(_table(table, _ARRAY_KEYS, ["shape", "dtype"]))
        expected = None
        if isinstance(table.get("expect"), str):
            expected = self._load("expect", table["expect"], values.dtype)
        elif "expect" in table:
            expected = _converted(table["expect"], values.dtype, values.shape, "expect")
        if expected is not None and expected.shape != values.shape:
            raise usage_error(f"expect has the shape {expected.shape}, and the array {values.shape}")
        save = self._beside("save", table["save"]) if "save" in table else None
        return NamedArray(values, save, expected, _tolerance(table, "rtol"), _tolerance(table, "atol"))

    def _made(self, table: dict[str, Any]) -> Array:
        given, dtype, fill = table["shape"], _DTYPES[table["dtype"]], table.get("fill", 0)
        shape = tuple(
            whole_number("each of shape", one, 0, RUN_MEMORY)
            for one in (given if isinstance(given, list) else [given])
        )
        if len(shape) > 32 or prod(filter(None, shape)) * dtype.itemsize > RUN_MEMORY:
            raise usage_error(f"the array is past the limit of {RUN_MEMORY >> 30} GiB or 32 dimensions")
        if fill == "range":
            values = np.arange(prod(shape)).astype(dtype).reshape(shape)
            if dtype.kind not in "biu" and values.size and not np.isfinite(values.flat[-1]):
                raise usage_error(f'fill = "range" runs beyond the range of {dtype.name}')
            return values
        if fill == "random":
            random = np.random.default_rng(len(self.arrays))
            numbers = (
                random.integers(0, 2 if dtype.kind == "b" else 100, shape)
                if dtype.kind in "biu"
                else random.normal(size=shape)
            )
            return np.array(numbers, dtype)
        if isinstance(fill, str):
            raise usage_error(f'fill must be "range", "random" or numbers, not {fill!r}')
        values = _converted(fill, dtype, shape, "fill")
        if values.dtype != dtype:
            raise usage_error(f"fill has a number that is beyond the range of {dtype.name}")
        return values

    def _named(self, position: int, name: object) -> Array:
        if not isinstance(name, str) or name not in self.arrays:
            raise usage_error(f"there is no array {name!r}", *did_you_mean(str(name), self.arrays))
        self.names[position] = name
        return self.arrays[name].values

    def _argument(self, position: int, entry: object) -> object:
        if isinstance(entry, int | float):
            return entry
        if isinstance(entry, dict) and "map" in entry:
            fields, is_im2col = {**entry}, any(key in entry for key in _IM2COL_KEYS)
            required, others = _IM2COL_KEYS if is_im2col else ["box"], ["mode"] if is_im2col else []
            _table(entry, ["map", *required, *others, *sorted(Fields.__optional_keys__)], required)
            array = self._named(position, fields.pop("map"))
            return TensorMap.im2col(array, **fields) if is_im2col else TensorMap(array, **fields)
        table = _table(entry, ["array", "map", "bytes", "null"]) if isinstance(entry, dict) else {}
        if table == {"null": True}:
            return None
        if table.keys() == {"array"}:
            return self._named(position, table["array"])
        if table.keys() == {"bytes"}:
            return self._named(position, table["bytes"]).tobytes()
        raise usage_error("an argument is a number, or a table with one of array, map, bytes and null = true")
