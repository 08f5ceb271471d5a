"""Between NumPy's dtypes and the core's, which are a name and a size."""

import ast
import importlib
from typing import Any, NamedTuple

import numpy as np


class Description(NamedTuple):
    name: str
    size: int
    swapped_unit: int
    swapped_fields: bool


def _is_extension(name: str) -> bool:
    return name == "bfloat16" or name.startswith("float8_")


def from_name(name: str, size: int) -> np.dtype[Any]:
    """The dtype that `describe` gave this name."""
    spelling: Any = ast.literal_eval(name) if name[0] in "[{" else name
    if _is_extension(name):
        try:
            spelling = getattr(importlib.import_module("ml_dtypes"), name)
        except (ImportError, AttributeError):
            # NumPy alone has no such type, so a record of its raw bits stands in.
            spelling = [(name, f"u{size}")]
    dtype: np.dtype[Any] = np.dtype(spelling)
    return dtype


def _parse(spelling: Any) -> np.dtype[Any]:
    name = spelling if isinstance(spelling, str) else str(spelling).removeprefix("torch.")
    if _is_extension(name):
        return from_name(name, 2 if name == "bfloat16" else 1)
    dtype: np.dtype[Any] = np.dtype(name if str(spelling).startswith("torch.") else spelling)
    return dtype


def _name_of(native: np.dtype[Any]) -> str:
    if native.names is None:
        return str(native)
    if len(native.names) == 1 and _is_extension(native.names[0]):
        return native.names[0]
    # Aligned and packed records with the same offsets are one type.
    fields = [native.fields[name] for name in native.names] if native.fields else []
    plain = np.dtype(
        {
            "names": list(native.names),
            "formats": [field[0] for field in fields],
            "offsets": [field[1] for field in fields],
            "itemsize": native.itemsize,
        }
    )
    return str(plain)


def describe(spelling: Any) -> Description:
    """What the core must know about anything that can stand for a dtype."""
    dtype = _parse(spelling)
    if dtype.hasobject or dtype.kind == "T":
        raise TypeError(
            f"Elements of dtype {dtype} refer to Python's memory, which a device cannot use. "
            "Pass numbers, or use headrace.arrow for text."
        )
    if dtype.subdtype is not None:
        raise TypeError(f"The dtype {dtype} has a shape. Put that in the array's shape instead.")
    if dtype.names is not None:
        native = dtype.newbyteorder("=")
        return Description(_name_of(native), dtype.itemsize, 0, native != dtype)
    if dtype.isnative:
        return Description(_name_of(dtype), dtype.itemsize, 0, False)
    unit = {"c": dtype.itemsize // 2, "U": 4}.get(dtype.kind, dtype.itemsize)
    return Description(_name_of(dtype.newbyteorder("=")), dtype.itemsize, unit, False)


def of_interface(interface: dict[str, Any], array: object) -> np.dtype[Any]:
    """The dtype of an array whose `__cuda_array_interface__` calls its elements void."""
    void: np.dtype[Any] = np.dtype(interface["typestr"])
    own = getattr(array, "dtype", None)
    if isinstance(own, np.dtype) and own.itemsize == void.itemsize:
        return own
    fields = interface.get("descr") or []
    if any(field[0] for field in fields):
        return np.lib.format.descr_to_dtype(fields)
    return void


def _refuse_arrow_nulls(values: object) -> None:
    if type(values).__name__ == "Column" and hasattr(values, "validity"):
        raise TypeError("An Arrow column is not one array. Use its .values, and mind .validity.")
    nulls = getattr(values, "null_count", 0)
    count = nulls() if callable(nulls) else nulls
    if isinstance(count, int) and count > 0:
        raise TypeError(
            f"The {type(values).__name__} has nulls, which an array cannot hold. Fill them, or "
            "use headrace.arrow.to_device()."
        )


def _exact_integers(values: object, dtype: np.dtype[Any]) -> np.ndarray[Any, Any]:
    given = np.asarray(values, object)
    with np.errstate(invalid="ignore"):
        converted = np.asarray(values, dtype)
    if (changed := np.asarray(converted.astype(object) != given)).any():
        raise ValueError(
            f"An array of {dtype} cannot hold {given[changed].flat[0]}. Convert the values first."
        )
    return converted


def convert(values: object, dtype: np.dtype[Any] | None, exact: bool) -> np.ndarray[Any, Any]:
    """As numpy.asarray, except where that would silently lose something."""
    _refuse_arrow_nulls(values)
    if exact and dtype is not None and dtype.kind in "biu":
        return _exact_integers(values, dtype)
    # NumPy would take a stand-in dtype for the integers that it holds.
    source = getattr(values, "dtype", None)
    for side in (source, dtype):
        stand_in = isinstance(side, np.dtype) and side.names and _is_extension(side.names[0])
        if stand_in and dtype is not None and source != dtype:
            raise TypeError(
                "NumPy cannot convert bfloat16 or float8 by itself. Run: pip install ml_dtypes"
            )
    return np.asarray(values, dtype)
