"""Reads a file into host memory through pyarrow, as a table that is safe to upload."""

from collections.abc import Callable, Iterable
from typing import Any

from headrace._core import MissingColumnError, _find_columns
from headrace.arrow._extra import import_pyarrow

_Columns = Iterable[str] | None
_Reader = Callable[[Any, _Columns], Any]


def read_table(path: str, columns: _Columns) -> Any:
    pa = import_pyarrow("headrace.arrow.read()")
    kind, reader = _recognise(path)
    try:
        with pa.memory_map(path.encode(errors="surrogateescape")) as source:
            table = reader(source, columns)
        # pyarrow takes a file's offsets on trust, and the C interface passes on no buffer's size.
        table.validate(full=True)
    except (MissingColumnError, MemoryError):
        raise
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise ValueError(
            f"Cannot read {path}, which starts as {kind} does: {str(error).strip().rstrip('.')}. "
            "If it is damaged or cut short, write or fetch it again."
        ) from error
    return _without_views(table)


def _recognise(path: str) -> tuple[str, _Reader]:
    with open(path, "rb") as file:
        start = file.read(8)
    for magic, kind, reader in _FORMATS:
        if start.startswith(magic):
            return kind, reader
    raise ValueError(
        f"Cannot read {path}: it {f'starts with {start!r}' if start else 'is empty'}, so it is not "
        "an Arrow IPC file or stream, Feather or Parquet. Read other formats with their own "
        "library, such as pyarrow.csv, and pass the table to headrace.arrow.to_device()."
    )


def _chosen(schema: Any, columns: Iterable[str]) -> list[str]:
    names = schema.names
    return [names[position] for position in _find_columns(names, columns)]


def _read_ipc(open_reader: Callable[..., Any], source: Any, columns: _Columns) -> Any:
    from pyarrow import ipc

    reader = open_reader(source)
    if columns is None:
        return reader.read_all()
    names = _chosen(reader.schema, columns)
    positions = sorted({reader.schema.get_field_index(name) for name in names})
    source.seek(0)
    options = ipc.IpcReadOptions(included_fields=positions)
    return open_reader(source, options=options).read_all().select(names)


def _read_ipc_file(source: Any, columns: _Columns) -> Any:
    from pyarrow import ipc

    return _read_ipc(ipc.open_file, source, columns)


def _read_ipc_stream(source: Any, columns: _Columns) -> Any:
    from pyarrow import ipc

    return _read_ipc(ipc.open_stream, source, columns)


def _read_first_feather(source: Any, columns: _Columns) -> Any:
    from pyarrow import feather

    table = feather.read_table(source)
    return table if columns is None else table.select(_chosen(table.schema, columns))


def _read_parquet(source: Any, columns: _Columns) -> Any:
    from pyarrow import parquet

    file = parquet.ParquetFile(source)
    if columns is None:
        return file.read()
    names = _chosen(file.schema_arrow, columns)
    return file.read(list(dict.fromkeys(names))).select(names)


_FORMATS: list[tuple[bytes, str, _Reader]] = [
    (b"ARROW1", "an Arrow IPC file", _read_ipc_file),
    (b"\xff\xff\xff\xff", "an Arrow IPC stream", _read_ipc_stream),
    (b"FEA1", "Feather version 1", _read_first_feather),
    (b"PAR1", "Parquet", _read_parquet),
]


def _without_views(table: Any) -> Any:
    import pyarrow as pa

    def plain(kind: Any) -> Any:
        if pa.types.is_dictionary(kind):
            return pa.dictionary(kind.index_type, plain(kind.value_type), kind.ordered)
        if pa.types.is_string_view(kind):
            return pa.large_string()
        return pa.large_binary() if pa.types.is_binary_view(kind) else kind

    for position, field in enumerate(table.schema):
        if (kind := plain(field.type)) != field.type:
            table = table.set_column(position, field.with_type(kind), table[position].cast(kind))
    return table
