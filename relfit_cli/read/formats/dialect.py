"""Finds the separator, the header and the first row of data in the head of a text file."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise, zip_longest

from ...errors import RelfitError
from ...options.reading import SEPARATORS, ReadOptions
from .. import headers, limits
from ..frames import header_time
from ..spelling import Kind, is_reading, kind_of, kind_of_column
from ..table import too_many_columns

Row = list[str]

COMMENT = r"[ \t]*(?:#(?!N/A|NV\b|[A-Z/0]+[!?])|```)"
SPACED_COMMENT = r"[ \t]*(?:#[#\s]|#$|```)"
"""Where keys begin with #, only such lines are comments."""
_SAMPLE_CELLS = 6_000
_UNIT = re.compile(
    r"[(\[].*[)\]]|\S+/\S+|[%‰]|°.?|[pnuµμmckMG]?(s|m|g|[lL]|M|mol|V|A|W|Hz|Pa|N|K|Bq|Ci|eV)|a\.?u\.?|counts|cp[sm]|"
    r"RFU|RLU|OD|ppm|deg|rad|units?|-"
)


@dataclass(frozen=True)
class Dialect:
    separator: str
    comment: str
    """The pattern that begins a line which is no row."""
    names: list[str]
    """Of the columns, which cells that are always empty may follow. Empty where the file gives none."""
    header: Row
    width: int
    first_line: int
    """The lines above the data."""
    titles: int
    """Those of them that hold something else than the header or a comment."""
    sample: list[Row]


def split(line: str, separator: str) -> Row:
    if '"' not in line:
        return line.split() if separator == " " else [cell.strip() for cell in line.split(separator)]
    line = line.replace("\t", " ").strip() if separator == " " else line
    try:
        return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]
    except csv.Error:
        return [line]


def sniff(name: str, lines: list[str], options: ReadOptions, complete: bool) -> Dialect:
    numbered = _rows_of_text(lines, options.skip_rows or 0)
    separator = SEPARATORS.get(options.separator or "")
    if numbered and (stated := re.fullmatch(r'"?sep=(.)"?[,;\t]*', numbered[0][1], re.I)):
        separator, numbered = separator or stated[1], numbered[1:]
    separator = separator or _separator([line for _, line in numbered if not re.match(SPACED_COMMENT, line)])
    if any(
        len(line) > limits.COLUMNS and len(split(line, separator)) > limits.COLUMNS + 1
        for _, line in numbered
    ):
        raise too_many_columns(name)
    comment = _comment([line for _, line in numbered], separator)
    table = [(number, line) for number, line in numbered if not re.match(comment, line)]
    table = [(number, line) for number, line in table if line.strip(f'{separator} \t"')]
    if not table:
        within = "" if complete else f" in its first {limits.HEAD_BYTES >> 20} MB"
        raise RelfitError(f"{name} has no table{within}, only blank lines and comments. Check the file.")

    sample = _sample([line for _, line in table], separator)
    widths = Counter(map(len, sample))
    width = max(widths, key=lambda w: (widths[w], w))
    body = list(zip_longest(*sample, fillvalue=""))[:width]
    numeric = [
        i for i, c in enumerate(body) if any(map(is_reading, c)) and kind_of_column(c) is not Kind.TEXT
    ]
    top = _top_rows([line for _, line in table], separator, numeric)
    at = _header_row(top, numeric, options)
    if at is None:
        first = next((i for i, row in enumerate(top) if len(row) >= width and _readings(row, numeric)), 0)
        first = 0 if options.skip_rows is not None else first
        above = [line for number, line in numbered if number < table[first][0]][-1:]
        header = _commented_header(above, separator, top[first]) if options.header != "no" else []
        names, titles = header, first
    else:
        header, first, titles = top[at], at + 1, at
        names = header
        if first < len(top) and _holds_units(top[first], numeric, below_header=True):
            names = [_with_unit(*pair) for pair in zip_longest(header, top[first], fillvalue="")]
            first += 1
    if first >= len(table):
        if not complete:
            raise RelfitError(
                f"{name} has no rows of numbers in its first {limits.HEAD_BYTES >> 20} MB. Check the file."
            )
        raise RelfitError(f"{name} has a header but no rows. Check the step that wrote it.")

    sample = [*top[first : first + 20], *_sample([line for _, line in table[first:]], separator)]
    filled = max(map(_filled, sample))
    if separator == " " and names and all(_filled(row) == len(names) + 1 for row in sample):
        names = ["", *names]  # R writes no header over its row names.
    elif separator == " " and len(names) > filled:
        names = re.findall(r"\S+(?: [(\[]\S*[)\]])?", " ".join(names))
    count = _filled(names) if names else min(filled, width)
    if names and separator != " " and count < min(filled, len(names)):
        count = min(filled, len(names))
    names = [" ".join(cell.split()) if "\n" in cell else cell for cell in names[:count]]
    width = max(count, Counter(map(len, sample)).most_common(1)[0][0] if filled <= count else 0)
    return Dialect(separator, comment, names or [""] * count, header, width, table[first][0], titles, sample)


def _rows_of_text(lines: list[str], skipped: int) -> list[tuple[int, str]]:
    """The lines that are not blank, by their index. A quoted cell may go on over a few of them."""
    rows, index = [], skipped
    while index < len(lines):
        line, span = lines[index], 1
        if line.count('"') % 2 and re.search(r'(^|[,;\t])"[^"]*$', line):
            closing = (n for n, later in enumerate(lines[index + 1 : index + 20], 2) if later.count('"') % 2)
            span = next(closing, 1)
            line = "\n".join(lines[index : index + span])
        if line.strip():
            rows.append((index, line))
        index += span
    return rows


def _sample(lines: Sequence[str], separator: str) -> list[Row]:
    """Rows from all over the head but its top, where titles are."""
    lines = lines[len(lines) // 2 :] if len(lines) < 400 else lines[len(lines) // 10 :]
    count = min(max(_SAMPLE_CELLS // max(len(split(lines[-1], separator)), 1), 3), 200) if lines else 1
    # An odd, prime-like stride does not keep meeting the same point of every curve.
    return [split(line, separator) for line in lines[:: len(lines) // count | 1]]


def _separator(lines: list[str]) -> str:
    """The one under which most of the text reads as numbers."""
    lines = lines[len(lines) // 2 :][-30:]
    lines = [line[:2000] for line in lines if line.strip(",;\t ")] or [""]

    def numbers(separator: str) -> int:
        rows = [split(line, separator) for line in lines]
        return sum(len(cell) for row in rows if len(row) > 1 for cell in row if is_reading(cell))

    common = [mark for mark in "\t;|," if 2 * sum(mark in line for line in lines) >= len(lines)]
    best = max(common, key=numbers, default=None)
    if best is None:
        return " " if numbers(" ") else ","
    words = [word for line in lines for word in split(line, " ") if is_reading(word) or best not in word]
    spaced = len(words) == sum(len(split(line, " ")) for line in lines)
    if best == "," and spaced and all(map(is_reading, words)) and numbers(" ") > numbers(","):
        return " "
    cells = [cell for line in lines for cell in split(line, best) if cell and not is_reading(cell)]
    if best == "\t" and cells and all(is_reading(word) for cell in cells for word in cell.split()):
        return " "
    return best


def _comment(lines: list[str], separator: str) -> str:
    """`#7,0.5,3` is a row where the first column holds labels, and a row put aside where it holds numbers."""
    firsts = [
        split(line, separator)[:1] for line in lines[len(lines) // 2 :][-50:] if not re.match(COMMENT, line)
    ]
    labels = not firsts or kind_of_column(cell for first in firsts for cell in first) is Kind.TEXT
    return COMMENT if not labels else rf"{SPACED_COMMENT}|[ \t]*#(?!.*{re.escape(separator)} *\"?[-+.]?\d)"


def _top_rows(lines: list[str], separator: str, numeric: list[int]) -> list[Row]:
    """Up to some rows past the first that is surely data."""
    rows: list[Row] = []
    spare = 20 if len(numeric) < 1000 else 2
    for line in lines:
        rows.append(split(line, separator))
        spare -= _is_data(rows[-1], numeric) or not numeric
        if not spare:
            break
    return rows


def _cells(row: Row, columns: list[int]) -> Row:
    return [row[i] if i < len(row) else "" for i in columns]


def _filled(row: Row) -> int:
    return next((len(row) - i for i, cell in enumerate(reversed(row)) if cell), 0)


def _readings(row: Row, numeric: list[int]) -> int:
    return sum(map(is_reading, _cells(row, numeric)))


def _words(row: Row, numeric: list[int]) -> set[str]:
    return {cell for cell in _cells(row, numeric) if kind_of(cell) is Kind.TEXT}


def _is_data(row: Row, numeric: list[int]) -> bool:
    return 2 * _readings(row, numeric) > len(numeric) and not _words(row, numeric)


def _names_axes(row: Row) -> bool:
    return headers.find(row[:50], headers.AXES) is not None


def _header_row(rows: list[Row], numeric: list[int], options: ReadOptions) -> int | None:
    if options.header == "no":
        return None
    if not numeric or (options.header == "yes" and options.skip_rows is not None):
        return 0
    data = next((i for i, row in enumerate(rows) if _is_data(row, numeric)), len(rows))
    if data < len(rows) and _holds_times(rows[data], rows[data + 1 :], options):
        above = rows[data - 1] if data else []
        if not _may_be_header(above, numeric) or len(_words(above, numeric)) < len(numeric) / 2:
            return data
    candidates = [i for i in range(data) if _may_be_header(rows[i], numeric)]
    candidates = [i for i in candidates if i - 1 not in candidates or not _holds_units(rows[i], numeric)]
    if options.skip_rows is not None:
        candidates = [i for i in candidates if i == 0]
    if candidates:
        return max(candidates, key=lambda i: (len(_words(rows[i], numeric)), _names_axes(rows[i]), i))
    # Details of an export can pass for data.
    later = (
        i for i, row in enumerate(rows) if len(_words(row, numeric)) == len(numeric) and _names_axes(row)
    )
    return next(later, min(data, len(rows) - 1) if options.header == "yes" else None)


def _may_be_header(row: Row, numeric: list[int]) -> bool:
    named = [cell for cell in _cells(row, numeric) if cell]
    # pandas writes no name over its index.
    if not _words(row, numeric) or len(named) < len(numeric) - (
        numeric[0] == 0 and len(numeric) > 1 and not row[0]
    ):
        return len(_words(row, numeric)) > max(len(numeric) / 2, 1)
    return not is_reading(named[0]) or 2 * len(_words(row, numeric)) > len(numeric) or _names_axes(row)


def _holds_times(row: Row, below: list[Row], options: ReadOptions) -> bool:
    """Whether a row of numbers is a header of times, as in `voxel,0.5,1.5,3`."""
    labels = [(i, cell) for i, cell in enumerate(row[: _filled(row)]) if not is_reading(cell)]
    times = [time[0] for cell in row if is_reading(cell) and (time := header_time(cell))]
    steps = [later - earlier for earlier, later in pairwise(times)]
    if not below or not steps or not (min(steps) >= 0 or max(steps) <= 0) or not any(steps):
        return bool(below and steps and labels) and all(headers.names_a_key(cell) for _, cell in labels)
    if not labels:
        counts = times == list(range(len(times))) and len(times) > 3
        return counts or (options.layout == "rows" and not options.frames)
    under = [_cells(other, [i for i, _ in labels]) for other in below]
    if [cell for _, cell in labels] in under:
        return False
    if any(headers.names_a_key(cell) or _names_axes([cell]) for _, cell in labels) or not row[0]:
        return True
    stems = [[re.sub(r"\d+", "0", cell) for cell in cells] for cells in ([c for _, c in labels], *under)]
    if options.frames:
        return stems[0] not in stems[1:] and (len(set(map(tuple, stems[1:]))) == 1 or set(steps) == {1})
    return len(times) > 2 and stems[0] not in stems[1:]


def _holds_units(row: Row, numeric: list[int], below_header: bool = False) -> bool:
    cells = [cell for cell in _cells(row, numeric) if cell]
    if not cells or any(is_reading(cell) and cell != "1" for cell in cells) or _names_axes(row):
        return False
    known = any(headers.time_unit(cell) or (_UNIT.fullmatch(cell) and kind_of(cell)) for cell in cells)
    return known or (
        below_header and (len(_words(row, numeric)) == len(numeric) > 1 or set(row) <= {"-", ""})
    )


def _with_unit(name: str, unit: str) -> str:
    unit = unit[1:-1] if unit[:1] + unit[-1:] in ("()", "[]") else unit
    keyed = headers.names_a_key(name) or headers.parse(name).unit
    return f"{name} [{unit}]" if name and kind_of(unit) is Kind.TEXT and not keyed else name


def _commented_header(above: list[str], separator: str, first: Row) -> Row:
    """As NumPy and gnuplot write it: `# x y z`."""
    if not above or not above[0].lstrip().startswith("#"):
        return []
    row = split(above[0].lstrip("# \t"), separator)
    likely = separator != " " or _names_axes(row)
    return row if likely and _filled(row) == _filled(first) else []
