"""CSV files as spreadsheets save them: any usual separator, a title above the header, empty rows."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import islice

HEADER_WITHIN_LINES = 20
_ALIASES = {
    **dict.fromkeys(("filename", "image", "imagename", "video", "videoname", "clip"), "file"),
    **dict.fromkeys(("class", "classname"), "label"),
}


def rows(text: str, *columns: str) -> Iterator[tuple[int, dict[str, str]]]:
    """(line, cells by column) under the header that has all `columns`; nothing if there is no such header.

    Column names are compared in lower case, letters only. Raises ValueError on a malformed file.
    """
    try:
        for separator in ",;\t|":
            reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
            for cells in islice(reader, HEADER_WITHIN_LINES):
                header = _names(cells)
                if set(columns) <= set(header):
                    for row in reader:
                        if any(cell.strip() for cell in row) and _names(row) != header:
                            cells = [cell.strip() for cell in row] + [""] * len(header)
                            yield reader.line_num, dict(zip(header, cells, strict=False))
                    return
    except csv.Error as error:
        raise ValueError(f"not valid CSV at line {reader.line_num}: {error}") from None


def _names(cells: list[str]) -> list[str]:
    names = [re.sub("[^a-z]", "", cell.lower()) for cell in cells]
    names = [name if _ALIASES.get(name) in names else _ALIASES.get(name, name) for name in names]
    # start1 and start2 must not become one column.
    return [f"{name}{n + 1}" if name and name in names[:n] else name for n, name in enumerate(names)]
