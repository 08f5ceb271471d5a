"""Reads a key and a value column from CSV as people and spreadsheets save it.

Whatever cannot be read with certainty is a ValueError that gives the line and the cause.
"""

import codecs
import csv
import io
import math
import re
import sys
import unicodedata
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

import pyarrow as pa

DELIMITERS = ",;\t|"
HEADER_WITHIN = 100
MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "none", "-", "\\n"}
TOTALS = {"total", "totals", "grand total", "sum"}
MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
# By decimal mark. Thousands may be set off by the other mark, a space or an apostrophe.
NUMBER = {
    mark: re.compile(
        rf"[-+]?(inf(inity)?|(\d+|[1-9]\d{{0,2}}([{other} ']\d{{3}})+|(?=[{mark}]\d))"
        rf"([{mark}]\d*)?(e[-+]?\d+)?)",
        re.ASCII,
    )
    for mark, other in (".,", ",.")
}
TYPOGRAPHY = str.maketrans("\u2212\u2019\u00a0\u202f\u2009", "-'   ")


def read_csv(path: Path, key: str, value: str, decimal: str | None = None) -> pa.Table:
    """The keys as text, of which only an empty one is null, and the values as doubles."""
    text = decode(path.read_bytes())
    delimiter, header_line, header = find_header(text, key, value)
    key_at, value_at = find_column(header, key), find_column(header, value)
    named = max(i for i, name in enumerate(header) if name) + 1

    keys: list[str | None] = []
    cells: list[tuple[int, str]] = []
    last_row: list[str] = []
    for line, row in rows(text, delimiter, after=header_line):
        if not any(row) or row == header:
            continue
        if len(row) < named or any(row[len(header) :]):
            raise ValueError(
                f"line {line} has {len(row)} field(s), but the header in line {header_line} has "
                f"{named}. Mend or remove the line, and quote any field that holds {delimiter!r}."
            )
        keys.append(row[key_at] or None)
        cells.append((line, row[value_at]))
        last_row = row
    values = parse_numbers(cells, delimiter, decimal)
    if is_total(last_row, values):
        print(f"note: line {cells[-1][0]} totals the others, and is left out.", file=sys.stderr)
        del keys[-1], values[-1]
    note_similar_keys(keys)
    columns = [pa.array(keys, pa.large_string()), pa.array(values, pa.float64())]
    return pa.table(columns, [header[key_at], header[value_at]])


def note_similar_keys(keys: list[str | None]) -> None:
    """Keys that look like one key typed twice may yet be two codes, so they are not merged."""
    seen: dict[str, str] = {}
    for key in dict.fromkeys(filter(None, keys)):
        first = seen.setdefault(unicodedata.normalize("NFKC", key).casefold().rstrip("."), key)
        if first != key:
            print(f"note: {first!r} and {key!r} count as different keys.", file=sys.stderr)
            return


def is_total(last_row: list[str], values: list[float | None]) -> bool:
    """Whether the last row is called a total, and its value is the sum of those above."""
    if not any(cell.lower().rstrip(":") in TOTALS for cell in last_row) or values[-1] is None:
        return False
    return math.isclose(values[-1], sum(filter(None, values[:-1])), rel_tol=1e-4)


def decode(data: bytes) -> str:
    encoding = next((name for mark, name in MARKS.items() if data.startswith(mark)), "utf-8")
    if encoding == "utf-8" and data[:2].count(0) == 1:
        encoding = "utf-16-be" if data[0] == 0 else "utf-16-le"
    try:
        text = data.decode(encoding, "surrogateescape" if encoding == "utf-8" else "strict")
    except UnicodeDecodeError as error:
        line = data[: error.start].decode(encoding, "replace").count("\n") + 1
        raise ValueError(f"line {line} is not valid {encoding}. Save it again as UTF-8.") from None
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise ValueError(
            f"line {line} holds a NUL, so this is binary data but not Parquet or Arrow. "
            "Unpack an archive, and save a spreadsheet as CSV."
        )
    # Bytes that are not UTF-8 are taken one by one, since a file may be joined from both kinds.
    text, count = re.subn("[\udc80-\udcff]", lambda byte: western(ord(byte[0]) - 0xDC00), text)
    if count:
        print("note: the file is not UTF-8, and is read as Windows-1252.", file=sys.stderr)
    return unicodedata.normalize("NFC", text.replace("\ufeff", "").removesuffix("\x1a"))


def western(byte: int) -> str:
    return bytes([byte]).decode("cp1252", "ignore") or chr(byte)


def rows(text: str, delimiter: str, after: int) -> Iterator[tuple[int, list[str]]]:
    """The rows below a line, each with the line in which it starts."""
    lines = islice(io.StringIO(text, newline=None), after, None)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    line = after + 1
    try:
        for row in reader:
            yield line, [cell.strip() for cell in row]
            line = after + reader.line_num + 1
    except csv.Error as error:
        raise ValueError(
            f"line {line} has a quote that is not closed where its field ends ({error}). "
            "Close it, and double any quote inside a field."
        ) from None


def simplified(name: str) -> str:
    return " ".join(unicodedata.normalize("NFC", name).replace("_", " ").casefold().split())


def find_column(names: Sequence[str], wanted: str) -> int:
    """The position of a name; failing that, of one that differs only in case and spacing."""
    found = [i for i, name in enumerate(names) if name == wanted] or [
        i for i, name in enumerate(names) if simplified(name) == simplified(wanted)
    ]
    if len(found) == 1:
        return found[0]
    problem = f"{len(found)} columns are" if found else "No column is"
    raise ValueError(f"{problem} named {wanted!r}. The columns are {', '.join(map(repr, names))}.")


def find_header(text: str, key: str, value: str) -> tuple[str, int, list[str]]:
    """The delimiter, last line and names of the first row that names both columns."""
    wanted = {simplified(key), simplified(value)}
    lines = list(islice(io.StringIO(text, newline=None), HEADER_WITHIN))
    best: tuple[int, int] = (0, 0)
    likeliest: tuple[int, list[str]] | None = None
    for start in range(len(lines)):
        for delimiter in DELIMITERS:
            reader = csv.reader(lines[start:], delimiter=delimiter, skipinitialspace=True)
            try:
                names = [name.strip() for name in next(reader)]
            except csv.Error:
                continue
            present = wanted.intersection(map(simplified, filter(None, names)))
            if present == wanted:
                return delimiter, start + reader.line_num, names
            if (score := (len(present), sum(map(bool, names)))) > best:
                best, likeliest = score, (start + 1, names)
    if likeliest is None:
        raise ValueError("it has no header. Its first line should name the columns.")
    line, names = likeliest
    raise ValueError(
        f"no line of the first {HEADER_WITHIN} names both {key!r} and {value!r}. "
        f"The columns in line {line} are {', '.join(map(repr, names))}."
    )


def parse_number(cell: str, mark: str) -> float | None:
    """None if the cell is no number under this decimal mark."""
    cell = cell.translate(TYPOGRAPHY).lower()
    if not NUMBER[mark].fullmatch(cell):
        return None
    return float(re.sub(f"[^-+{mark}\\w]", "", cell).replace(",", "."))


def parse_numbers(
    cells: list[tuple[int, str]], delimiter: str, decimal: str | None
) -> list[float | None]:
    """Reads all cells with one decimal mark, which must be the only one that makes sense."""
    first_lines = {cell: line for line, cell in reversed(cells) if cell.lower() not in MISSING}
    distinct = sorted(first_lines, key=first_lines.__getitem__)
    readings: dict[str, dict[str, float]] = {mark: {} for mark in decimal or ".,"}
    for cell in distinct:
        for mark in sorted(readings):  # If both fail, the message shows the point.
            if (number := parse_number(cell, mark)) is not None:
                readings[mark][cell] = number
            elif len(readings) > 1:
                del readings[mark]
            else:
                raise ValueError(
                    f"line {first_lines[cell]} has the value {cell!r}, which is not a number like "
                    f"1234{mark}5. Mend or empty it, or give --value a column of numbers."
                )
    if len(readings) > 1:
        for cell in distinct:
            point, comma = readings["."][cell], readings[","][cell]
            # Where the decimal mark is a comma, spreadsheets put semicolons between fields.
            if point != comma and (delimiter == ";" or "," in cell):
                raise ValueError(
                    f"line {first_lines[cell]} has the value {cell!r}, which may be {point:g} or "
                    f"{comma:g}. Say which mark is the decimal one: --decimal . or --decimal ,"
                )
    numbers = next(iter(readings.values()))
    return [numbers.get(cell) for _, cell in cells]
