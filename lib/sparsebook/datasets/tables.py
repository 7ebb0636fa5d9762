"""CSV tables, as programs and spreadsheets save them."""

import csv
import io
import math
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO

import numpy as np

from sparsebook.storage import PathLike

_DELIMITERS = ",;\t"

_Rows = Iterator[tuple[int, list[str]]]


def read_table(
    file: PathLike | IO[bytes],
    columns: Sequence[str],
    *,
    optional: Sequence[str] = (),
    text: Sequence[str] = (),
) -> dict[str, np.ndarray]:
    """Read the named columns of a UTF-8 CSV file, given as a path or an open binary file.

    The header is the first row that names all of `columns`, in any case and order. Cells are
    separated by commas, semicolons or tabs, and the last two allow decimal commas. Blank rows
    and other columns are skipped.

    Returns an array for each of `columns` and each `optional` column that is present: strings
    for those named in `text`, finite floats for the rest. Errors name the line.
    """
    if isinstance(file, str | os.PathLike):
        name, content = os.fspath(file), Path(file).read_bytes()
    else:
        name, content = getattr(file, "name", "The table"), file.read()
    try:
        return _parse(content.decode("utf-8-sig"), columns, optional, text)
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise ValueError(f"{name}, line {line}: not UTF-8 text. Save it as 'CSV UTF-8'.") from None
    except ValueError as error:
        raise ValueError(f"{name}, {error}") from None


def _parse(
    content: str, columns: Sequence[str], optional: Sequence[str], text: Sequence[str]
) -> dict[str, np.ndarray]:
    delimiter, header_line, header, rows = _find_header(content, columns)
    cells: dict[str, list[tuple[int, str]]] = {
        column: [] for column in (*columns, *optional) if column.lower() in header
    }
    for column in cells:
        if header.count(column.lower()) > 1:
            raise ValueError(f"line {header_line}: two columns are named '{column}'.")
    for line, row in rows:
        if len(row) > len(header):
            raise ValueError(
                f"line {line}: {len(row)} cells under a header of {len(header)}. "
                "Look for a stray separator or a decimal comma."
            )
        named = dict(zip(header, row, strict=False))
        for column, found in cells.items():
            if not named.get(column.lower()):
                raise ValueError(f"line {line}: the column '{column}' is empty.")
            found.append((line, named[column.lower()]))
    decimal_comma = delimiter != "," and any(
        "," in cell for column in cells if column not in text for _, cell in cells[column]
    )
    return {
        column: np.array([cell for _, cell in found], dtype=str)
        if column in text
        else np.array([_number(cell, line, column, decimal_comma) for line, cell in found])
        for column, found in cells.items()
    }


def _find_header(content: str, columns: Sequence[str]) -> tuple[str, int, list[str], _Rows]:
    """The delimiter, the header's line and names, and the rows after it."""
    for delimiter in _DELIMITERS:
        rows = _rows(content, delimiter)
        for line, row in rows:
            header = [cell.lstrip("# ").lower() for cell in row]  # numpy.savetxt writes "# x,y"
            if all(column.lower() in header for column in columns):
                return delimiter, line, header, rows
    line, row = next(_rows(content, ","), (1, []))
    raise ValueError(
        f"line {line}: expected a header with the columns {','.join(columns)}, "
        f"found {','.join(row)[:60]!r}."
    )


def _rows(content: str, delimiter: str) -> _Rows:
    """Each row that is not blank with its line number, less any empty cells at its end."""
    reader = csv.reader(
        io.StringIO(content, newline=""), delimiter=delimiter, skipinitialspace=True
    )
    try:
        for cells in reader:
            row = [cell.strip() for cell in cells]
            while row and not row[-1]:
                row.pop()
            if row:
                yield reader.line_num, row
    except csv.Error as error:
        raise ValueError(f"line {reader.line_num}: {error}.") from None


def _number(cell: str, line: int, column: str, decimal_comma: bool) -> float:
    if decimal_comma and "." in cell:
        raise ValueError(
            f"line {line}: {cell!r} has a point, but the file uses decimal commas. "
            "Use one decimal mark and no thousands separator."
        )
    try:
        value = float((cell.replace(",", ".") if decimal_comma else cell).replace("−", "-"))
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise ValueError(f"line {line}: {cell!r} in the column '{column}' is not a finite number.")
    return value
