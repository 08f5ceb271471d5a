"""Reads and checks the answer of `__cuda_sizeof__`."""

import operator
import reprlib
from collections.abc import Mapping
from typing import Any

from headrace._sizes_regions import DeviceKey, Region

VERSION = 0


def type_name(obj: object) -> str:
    module, name = type(obj).__module__, type(obj).__qualname__
    return name if module == "builtins" else f"{module}.{name}"


class _Fields:
    """One dict of an answer. Its errors say whose answer it is, and where the fault lies."""

    def __init__(self, owner: object, where: str, entries: object) -> None:
        self._owner, self._where = owner, where
        if not isinstance(entries, Mapping):
            raise TypeError(self._fault(f"is {reprlib.repr(entries)}, but must be a dict"))
        self._entries = entries

    def _fault(self, what: str) -> str:
        name = type_name(self._owner)
        return f"Cannot measure a {name}: {self._where} of its __cuda_sizeof__() {what}."

    def wrong(self, key: str, expected: str) -> str:
        return self._fault(f"has {key!r}: {reprlib.repr(self[key])}, which must be {expected}")

    def __getitem__(self, key: str) -> Any:
        if key not in self._entries:
            raise TypeError(self._fault(f"lacks the key {key!r}, which every producer must give"))
        return self._entries[key]

    def integer(self, key: str, value: Any, bits: int, expected: str) -> int:
        """Checks `value`, which is the entry for `key` or a part of it."""
        if isinstance(value, bool):
            raise TypeError(self.wrong(key, expected))
        try:
            number = operator.index(value)
        except TypeError:
            raise TypeError(self.wrong(key, expected)) from None
        if not 0 <= number < 1 << bits:
            raise ValueError(self.wrong(key, f"{expected}, from 0 to 2**{bits} - 1"))
        return number

    def size(self, key: str) -> int:
        return self.integer(key, self[key], 63, "a whole number of bytes")


def _device(fields: _Fields) -> DeviceKey:
    device, expected = fields["device"], "None or DLPack's (type, id), two integers"
    if device is None:
        return None
    if not isinstance(device, tuple | list) or len(device) != 2:
        raise TypeError(fields.wrong("device", expected))
    code, index = (fields.integer("device", part, 31, expected) for part in device)
    return code, index


def _region(fields: _Fields) -> Region:
    kind = fields["kind"]
    if not isinstance(kind, str):
        raise TypeError(fields.wrong("kind", "a str, such as 'device' or 'host'"))
    span = fields.size("span")
    allocated = None if fields["allocated"] is None else fields.size("allocated")
    if allocated is not None and allocated < span:
        raise ValueError(fields.wrong("allocated", f"None or at least the 'span', {span}"))
    region = Region(kind, _device(fields), fields.size("logical"), span, allocated)

    identity = fields["allocation"]
    try:
        hash(identity)
    except TypeError:
        raise TypeError(fields.wrong("allocation", "hashable or None")) from None
    if isinstance(identity, tuple) and len(identity) == 2 and identity[0] == "address":
        address = fields.integer("allocation", identity[1], 64, "('address', an integer)")
        return region._replace(address=address or None)
    return region._replace(token=identity)


def by_protocol(obj: object) -> list[Region] | None:
    method = getattr(obj, "__cuda_sizeof__", None)
    if method is None:
        return None
    if not callable(method):
        raise TypeError(
            f"Cannot measure a {type_name(obj)}: its __cuda_sizeof__ is a {type_name(method)}, "
            "but must be a method."
        )
    answer = _Fields(obj, "the answer", method())
    if answer.integer("version", answer["version"], 31, "an integer") != VERSION:
        raise ValueError(answer.wrong("version", f"{VERSION} for this release. Upgrade Headrace"))
    if not isinstance(answer["regions"], list | tuple):
        raise TypeError(answer.wrong("regions", "a list of dicts"))
    return [_region(_Fields(obj, f"region {i}", each)) for i, each in enumerate(answer["regions"])]
