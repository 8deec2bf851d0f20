"""A table written in a random dialect reads back as it was."""

import csv
import gzip
import io

from hypothesis import given, settings
from hypothesis import strategies as st

numbers = st.one_of(
    st.integers(-(10**6), 10**6).map(float),
    st.floats(-1e4, 1e4).map(lambda value: round(value, 3)),
    st.floats(allow_nan=False, allow_infinity=False),
)
keys = st.one_of(
    st.sampled_from(["001", "1.10", "NA", "Zoë", "left lobe", "a,b", "a;b", '5"', "-DOX", "2026-03-04"]),
    st.text("abcXYZ019_-.µ", min_size=1, max_size=6),
)


@st.composite
def tables(draw):
    """A layout, and its rows of cells with the curves that they hold."""
    times = [0.5, *sorted(draw(st.sets(st.integers(1, 900).map(float), min_size=2, max_size=5)))]
    row = st.lists(
        st.one_of(numbers, numbers, numbers, st.none()), min_size=len(times) - 1, max_size=len(times) - 1
    )
    curves = {key: [0.25, *draw(row)] for key in draw(st.lists(keys, min_size=2, max_size=4, unique=True))}
    layout = draw(st.sampled_from(["rows", "columns", "long"]))
    if layout == "rows":
        rows = [["id", *times], *([key, *y] for key, y in curves.items())]
    elif layout == "columns":
        curves = {f"c{key}": y for key, y in curves.items()}
        rows = [["Time", *curves], *map(list, zip(times, *curves.values(), strict=True))]
    else:
        rows = [
            ["ID", "time", "Value"],
            *([k, t, v] for k, y in curves.items() for t, v in zip(times, y, strict=True)),
        ]
    return layout, rows, [((key,), times, y, None) for key, y in curves.items()]


@st.composite
def dialects(draw):
    """A function from rows of cells to a file's bytes."""
    separator, decimal = draw(st.sampled_from(",;\t ")), draw(st.sampled_from(".,"))
    missing = draw(st.sampled_from(["NA", "n/a", "NaN", "#N/A", *[""] * (separator != " ")]))
    quoting = draw(st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]))
    above = draw(
        st.sampled_from(
            [[], ["Run 12 of the pump", ""], ["# exported", "#"], [f"sep={separator}"] * (separator != " ")]
        )
    )
    between = draw(st.sampled_from([[], [""], ["# checked"], [separator * 2]]))
    trailing, end = draw(st.sampled_from(["", separator])), draw(st.sampled_from(["\n", "\r\n", "\r"]))
    encoding = draw(st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]))
    closed, compressed = draw(st.booleans()), draw(st.booleans())

    def line(row):
        text = io.StringIO()
        cells = (
            missing
            if c is None
            else c
            if isinstance(c, str)
            else repr(c).removesuffix(".0").replace(".", decimal)
            for c in row
        )
        csv.writer(text, delimiter=separator, quoting=quoting, lineterminator="").writerow(cells)
        return text.getvalue() + trailing

    def save(rows):
        lines = [*above, *map(line, rows[:2]), *between, *map(line, rows[2:])]
        data = (end.join(lines) + end * closed).encode(encoding)
        return gzip.compress(data) if compressed else data

    return save


@settings(max_examples=300, phases=["generate"])
@given(table=tables(), save=dialects())
def test_a_table_reads_back_from_any_dialect(read, table, save):
    layout, rows, curves = table
    found = read(save(rows))
    assert (found.description.layout, found.curves) == (layout, curves)


@given(data=st.data(), size=st.integers(1, 30))
def test_neither_the_order_of_rows_nor_the_batch_size_changes_a_curve(read, data, size):
    rows = data.draw(st.permutations([(f"c{key}", time) for key in range(5) for time in range(key + 2)]))
    found = read(
        "id,time,value\n" + "".join(f"{key},{time},{key[1]}{time}\n" for key, time in rows), batch_size=size
    )
    order = list(dict.fromkeys(key for key, _ in rows))
    times = [[time for other, time in rows if other == key] for key in order]
    assert (found.keys, found.x) == ([(key,) for key in order], times)
    assert found.y == [[10 * int(key[1]) + time for time in x] for key, x in zip(order, times, strict=True)]
