"""A table written in a random dialect reads back as it was."""

import csv
import gzip
import io
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

KEYS = ["001", "1.10", "NA", "Zoë", "left lobe", "a,b", "a;b", '5"', "-DOX", "2026-03-04"]


def number(rng):
    kinds = (
        float(rng.randint(-(10**6), 10**6)),
        round(rng.uniform(-1e4, 1e4), 3),
        round(rng.uniform(0, 999), 3),
    )
    return rng.choice([*kinds, rng.uniform(-1, 1) * 10.0 ** rng.randint(-300, 300), None])


def key(rng):
    return rng.choice([rng.choice(KEYS), "".join(rng.choices("abcXYZ019_-.µ", k=rng.randint(1, 6)))])


def table(rng):
    """A layout, and its rows of cells with the curves that they hold."""
    times = [0.5, *sorted(map(float, rng.sample(range(1, 900), rng.randint(2, 5))))]
    names = [rng.choice(KEYS), "well", *(key(rng) for _ in range(rng.randint(0, 2)))]
    rng.shuffle(names)
    curves = {name: [0.25, *(number(rng) for _ in times[1:])] for name in names}
    layout = rng.choice(["rows", "columns", "long"])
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


def dialect(rng):
    """A function from rows of cells to a file's bytes."""
    separator, decimal = rng.choice(",;\t "), rng.choice(".,")
    missing = rng.choice(["NA", "n/a", "NaN", "#N/A", *[""] * (separator != " ")])
    quoting = rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    declared = [f"sep={separator}"] * (separator != " ")
    above = rng.choice([[], ["Run 12 of the pump", ""], ["# exported", "#"], declared])
    between = rng.choice([[], [""], ["# checked"], [separator * 2]])
    trailing, end = rng.choice(["", separator]), rng.choice(["\n", "\r\n", "\r"])
    encoding = rng.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"])
    closed, compressed = rng.random() < 0.5, rng.random() < 0.5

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


@pytest.mark.parametrize("seed", [*range(300), 670, 760, 1052, 1382, 1575, 2664, 4951])
def test_a_table_reads_back_from_any_dialect(read, seed):
    # Hypothesis mixes in constants from whatever modules are loaded, so its seed does not fix its examples.
    rng = random.Random(seed)
    layout, rows, curves = table(rng)
    found = read(dialect(rng)(rows))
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
