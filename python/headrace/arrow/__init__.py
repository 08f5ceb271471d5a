"""Arrow columns, batches and tables on a device, with their buffers ready for a kernel."""

import os
from collections.abc import Iterable
from typing import Any

from headrace._core import (
    Batch,
    Column,
    Device,
    HostArray,
    HostTable,
    MissingColumnError,
    Table,
    _upload_arrow,
)
from headrace.arrow._files import read_table

__all__ = [
    "Batch",
    "Column",
    "HostArray",
    "HostTable",
    "MissingColumnError",
    "Table",
    "read",
    "to_device",
]

for _type in (Batch, Column, HostArray, HostTable, MissingColumnError, Table):
    _type.__module__ = __name__


def to_device(
    obj: object,
    *,
    columns: Iterable[str] | None = None,
    device: Device | str | None = None,
    stream: object = None,
) -> Any:
    """Copies the data of any producer of Arrow's capsules to a device.

    An array gives a Column, a record batch a Batch, and a table or stream a Table; a chunked array
    gives a Table of one column. `columns` names those to take. The source may be changed or dropped
    once this returns.
    """
    return _upload_arrow(obj, columns, device, stream)


def read(
    path: str | bytes | os.PathLike[str] | os.PathLike[bytes],
    *,
    columns: Iterable[str] | None = None,
    device: Device | str | None = None,
    stream: object = None,
) -> Table:
    """Reads an Arrow IPC file or stream, Feather or Parquet onto a device. It needs pyarrow.

    The format is told by the content. String and binary views arrive as their large plain types.
    """
    table: Table = to_device(read_table(os.fsdecode(path), columns), device=device, stream=stream)
    return table
