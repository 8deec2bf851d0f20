"""Text files as people save them."""

import bz2
import gzip

import numpy as np
import pyarrow as pa
import pytest

from relfit_cli.batch import Request
from relfit_cli.errors import RelfitError
from relfit_cli.options.reading import ReadOptions
from relfit_cli.read import open_source, read_table

HEADER, *ROWS = [
    "id,time,value",
    *("Müller,0.5,1234.5", "Müller,1,2.25", "Müller,2,-3"),
    *("001,0.5,7", "001,1,8.125", "001,2,9"),
]
BODY = "\n".join(ROWS) + "\n"
CLEAN = f"{HEADER}\n{BODY}"
CURVES = [
    (("Müller",), [0.5, 1, 2], [1234.5, 2.25, -3], None),
    (("001",), [0.5, 1, 2], [7, 8.125, 9], None),
]
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")

FORMS = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", " | "),
    "one space": CLEAN.replace(",", " "),
    "runs of spaces": "  " + CLEAN.replace(",", " \t  ").replace("\n", " \n   "),
    "spaces after commas": CLEAN.replace(",", ", "),
    "decimal commas": EUROPEAN,
    "decimal commas and tabs": EUROPEAN.replace(";", "\t"),
    "decimal commas and spaces": EUROPEAN.replace(";", "  "),
    "decimal commas in quotes": '"' + EUROPEAN.replace(";", '","').replace("\n", '"\n"')[:-1],
    "thousands commas": CLEAN.replace("1234.5", '"1,234.5"'),
    "thousands points": EUROPEAN.replace("1234,5", "1.234,5"),
    "thousands spaces": EUROPEAN.replace("1234,5", "1\u202f234,5"),
    "minus sign": CLEAN.replace("-", "−"),
    "exponents": CLEAN.replace("1234.5", "+1.2345E+03").replace("2.25", "2.25D0"),
    "UTF-8 with BOM": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "UTF-16, big-endian": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "UTF-16 without BOM": CLEAN.encode("utf-16-le"),
    "Windows-1252": CLEAN.encode("cp1252"),
    "CR LF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "CR CR LF": CLEAN.replace("\n", "\r\r\n"),
    "no last line end": CLEAN.strip(),
    "sep line": "sep=;\n" + EUROPEAN,
    "titles": f'Plate 7, read twice\n\n"Operator: someone"\n{CLEAN}',
    "padded titles": f"Plate 7,,\nDate,2026-03-04,\nRange,0,10\n,,\n{CLEAN}",
    "two rows of headers": f"sample,reading,reading\n{CLEAN}",
    "comments": f"# made by a pump\n#v2\n{HEADER}\n# first\n{BODY}#end".replace("001,1,", " # a, b\n001,1,"),
    "commented header": f"# {CLEAN}",
    "row of units": f"{HEADER}\n,min,kBq/mL\n{BODY}",
    "row of unknown units": f"{HEADER}\n,ticks,widgets\n{BODY}",
    "blank rows": CLEAN.replace("\n", "\n\n").replace("\n001,1,", "\n,,\n   \n001,1,") + ",,\n",
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators below the header": HEADER + "\n" + BODY.replace("\n", ",,\n"),
    "a trailing separator on the header": f"{HEADER},\n{BODY}",
    "some trailing separators": CLEAN.replace("9\n", "9,\n"),
    "quotes": '"' + CLEAN.replace(",", '","').replace("\n", '"\n"')[:-1],
    "quotes after spaces": '"' + CLEAN.replace(",", '", "').replace("\n", '"\n"')[:-1],
    "no header": BODY,
    "capitals and units": f"ID ,Time (min), Activité [kBq/mL]\n{BODY}",
    "a column of remarks": f"{HEADER},seen\n" + BODY.replace("\n", ",\n").replace("9,", '9,"a,\nb"'),
    "index of pandas": f",{HEADER}\n" + "".join(f"{i},{row}\n" for i, row in enumerate(ROWS)),
    "row names of R": '"id" "time" "value"\n'
    + "".join(f'"{i}" {r}\n' for i, r in enumerate(ROWS, 1)).replace(",", " "),
    "a total": f"{CLEAN}Total,,1257.9\n",
    "a total of every column": f"{CLEAN}Total,7,1257.9",
    "statistics": f"{CLEAN}\n,,\n,Mean,209.6\n,Std. dev.,502.1\n,n,6\n\n".replace("\n", "\r\n"),
    "joined by cat": "\n".join([HEADER, *ROWS[:3], HEADER, *ROWS[3:]]),
    "code fence": f"```csv\n{CLEAN}```\n",
    "gzip": gzip.compress(CLEAN.encode()),
    "zstd": pa.compress(CLEAN.encode(), "zstd", asbytes=True),
    "bzip2": bz2.compress(CLEAN.encode(), 1),
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_clean_curves(read, form):
    assert read(FORMS[form]).curves == CURVES


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_clean_side_table(saved, form):
    table = read_table(saved(FORMS[form]))
    columns = table.columns[1:] if "index" in form or "row names" in form else table.columns
    assert table.texts(columns[0]) == ["Müller"] * 3 + ["001"] * 3
    assert table.numbers(columns[2]).tolist() == [1234.5, 2.25, -3, 7, 8.125, 9]


@pytest.mark.parametrize("header", ["Time (min),Activity [kBq/mL]", "time,activity\n(min),kBq/mL"])
def test_units_are_kept(read, header):
    description = read(f"{header}\n1,2\n2,3\n").description
    assert (description.time_unit, description.units[description.y_name]) == ("min", "kBq/mL")


@pytest.mark.parametrize("missing", ["", "NA", "n/a", "NaN", "#N/A", " NA ", "null", '""'])
def test_missing_values(read, missing):
    assert read(f"value,time\n{missing},0\n5,1\n{missing},2\n6,3\n").y == [[None, 5, None, 6]]


def test_keys_stay_as_written(read):
    keys = ["001", "1", "1.1", "1.10", "NA", "#7", "a, b", 'say "5"', "-DOX", "1e3"]
    quoted = ['"' + key.replace('"', '""') + '"' if set(key) & set(',"') else key for key in keys]
    assert read("id,0.5,1.5,3\n" + "".join(f"{key},1,2,3\n" for key in quoted)).keys == [(k,) for k in keys]


def test_a_row_of_numbers_behind_a_hash_is_put_aside(read):
    assert read("x,y\n1,2\n#2,99\n3,4\n").y == [[2, 4]]


def test_a_curve_without_values_keeps_its_row(read):
    assert read("0s,1s\n1,2\nNA,NA\n\n3,4\n").y == [[1, 2], [None, None], [3, 4]]


@pytest.mark.parametrize("cell", ["OVRFLW", "<0.05"])
@pytest.mark.parametrize("row", [0, 1, 900_000])
def test_stray_text_fails_its_own_curve(saved, cell, row):
    lines = [f"{i // 10},{i % 10},1.5" for i in range(row + 30)]
    lines[row] = lines[row].replace("1.5", cell)
    source = open_source(saved("id,time,value\n\n" + "\n".join(lines)), ReadOptions())
    batches = list(source.curves(Request()).batches())
    source.close()
    notes = {batch.keys["id"][c].as_py(): note for batch in batches for c, note in batch.invalid.items()}
    assert notes == {str(row // 10): f"line {row + 3}, column value: '{cell}' is not a number"}
    assert sum(batch.weight.sum() for batch in batches) == len(lines) - 1


def test_a_column_that_is_mostly_below_the_limit_still_holds_values(read):
    found = read("time,a,b\n0,<0.05,1\n1,<0.05,2\n2,<0.05,3\n3,0.07,4\n")
    assert found.keys == [("a",), ("b",)]
    assert "'<0.05'" in found.notes[0] and found.notes[1] is None


@pytest.mark.parametrize(
    ("text", "named", "readings"),
    [
        ("x;y\n1;987\n2;1,234\n", "line 3, column y: '1,234'.*--decimal", {"comma": 1.234, "point": 1234}),
        ('x,y\n1,987\n2,"1,234"\n', "line 3, column y: '1,234'.*--decimal", {"comma": 1.234, "point": 1234}),
        ("x;y\n1;987\n2;1.234\n", "column y: 1.234.*--decimal", {"comma": 1234, "point": 1.234}),
        ("x;y\n1;0,5\n2;1.234\n", "line 3, column y: '1.234'.*--decimal", {"comma": 1234, "point": 1.234}),
    ],
)
def test_an_ambiguous_number_names_its_cell_and_option(read, text, named, readings):
    with pytest.raises(RelfitError, match=named):
        read(text)
    assert {mark: read(text, decimal=mark).y[0][1] for mark in readings} == readings


def test_other_cells_settle_a_number(read):
    assert read("x;y\n0,5;1,234\n1;2\n").y == [[1.234, 2]]
    assert read('x,y\n1,"1,234"\n2,"2,345.5"\n').y == [[1234, 2345.5]]


def test_the_decimal_option_does_not_spoil_a_side_table_with_points(saved):
    table = read_table(saved("time,plasma\n0.5,18.123\n"), ReadOptions(decimal="comma"))
    assert table.numbers("plasma").tolist() == [18.123]


def test_decimal_commas_and_accents_that_come_late(read):
    text = "id;0s;1s\n" + "a;0;0\n" * 250_000 + "Zoë;0,5;1,234\n"
    found = read(text.encode("cp1252"))
    assert (found.keys[-1], found.y[-1]) == (("Zoë",), [0.5, 1.234])


@pytest.mark.parametrize(
    ("times", "options", "x"),
    [
        (["2026-03-05", "2026-03-04", "2026-03-14"], {}, [86400, 0, 864000]),
        (["2026-03-04", "2026-03-05"], {"time_unit": "h"}, [0, 24]),
        (["2026-03-04T10:00:00.25Z", "2026-03-04 12:00:01+01:00"], {}, [0, 3600.75]),
        (["04/03/2026", "14/03/2026 1:00 PM"], {}, [0, 864000 + 13 * 3600]),
        (["04.03.2026", "5 Mar 2026"], {}, [0, 86400]),
        (["03/04/2026", "04/04/2026"], {"date_order": "dmy"}, [0, 86400]),
        (["03/04/2026", "04/04/2026"], {"date_order": "mdy"}, [0, 31 * 86400]),
        (["0:00:30", "01:02:03.5", "36:00:00"], {}, [30, 3723.5, 129600]),
        (["00:30", "01:00"], {"clock": "mm:ss"}, [30, 60]),
        (["00:30", "01:00"], {"clock": "hh:mm", "time_unit": "min"}, [30, 60]),
    ],
)
def test_dates_and_clocks_as_x(read, times, options, x):
    found = read("when,level\n" + "".join(f"{time},1\n" for time in times), **options)
    assert (found.x, found.description.time_unit) == ([x], options.get("time_unit", "s"))


def test_each_curve_counts_from_its_own_first_date(read):
    assert (
        read("id,date,y\na,2026-01-01,1\na,2026-01-02,1\nb,2026-05-01,1\nb,2026-05-02,1\n").x
        == [[0, 86400]] * 2
    )


def test_a_clock_that_passes_midnight_is_not_read_as_going_back(read):
    assert "midnight" in read("time,y\n23:58:00,1\n23:59:00,2\n00:00:00,3\n00:01:00,4\n").notes[0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("\n\n# nothing\n", "no table"),
        ("id,time,value\n", "header but no rows"),
        (CLEAN + "002,0.5", "line 8 has 2 cells.*truncated"),
        (CLEAN.replace("001,1,", "001,"), "line 6 has 2 cells"),
        (CLEAN.replace("8.125", "8,125"), "line 6 has 4 cells.*Quote"),
        (CLEAN.replace("2.25", '"2.25'), "line 3: a quote is never closed"),
        ("date,y\n03/04/2026,1\n04/04/2026,2\n", "line 2, column date: '03/04/2026'.*--date-order"),
        ("time,y\n00:30,1\n01:00,2\n", "line 2, column time: '00:30'.*--clock"),
        ("time,y\n1 s,1\n2 s,2\n", "column time holds text such as '1 s'"),
        ("time,a,b\n1,OVRFLW,1\n2,OVRFLW,2\n", "column a holds text such as 'OVRFLW'"),
        ("time,a,b\n1,1,1\nsoon,2,2\n3,1,1\n", "line 3, column time: 'soon'"),
        ("id,time,y\na,0,1\n,1,2\n,2,3\nb,0,1\n,1,2\n,2,3\n", "line 3: id is empty.*merged"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-12], "truncated or damaged"),
        (b"\x89HDF\r\n\x1a\n", "is HDF5"),
        (np.random.default_rng(0).bytes(3000) + b"\0\0\0", "neither text nor"),
    ],
)
def test_bad_text_gets_its_cause(read, text, message):
    with pytest.raises(RelfitError, match=message) as error:
        read(text)
    assert "\n" not in str(error.value)


def test_options_overrule_what_is_inferred(read):
    assert read("1,2\n3,4\n5,6\n7,8\n", skip_rows=1, header="yes", x=("3",), y="4").y == [[6, 8]]
    assert read("id,0s,1s\nŁódź,1,2\n".encode("cp1250"), encoding="cp1250").keys == [("Łódź",)]
    assert read("1,5 2\n2,5 3\n", separator="space").x == [[1.5, 2.5]]
    assert read("id,1,2,3\nb,4,5,6\n", header="no", frames="time\n0\n1\n2\n").keys == [("id",), ("b",)]


def test_cells_over_several_lines_survive_the_ends_of_chunks(read):
    found = read("id,0s,1s\n" + "".join(f'"{i}\n{"-" * 90}\nend",{i},2\n' for i in range(12_000)))
    assert [y[0] for y in found.y] == list(range(12_000))


def test_spaces_after_the_commas_of_whole_numbers(read):
    assert read("voxel, 0, 1, 3\n1, 7, 8, 9\n2, 4, 5, 6\n").y == [[7, 8, 9], [4, 5, 6]]


def test_closing_statistics_are_left_out_but_a_curve_of_that_name_is_not(read, caplog):
    found = read("time;a;b\n0;1,5;2\n1;3;4\n2;5;6\nMean;3,17;4\nSD;1,76;2\nN;3;3")
    assert found.y == [[1.5, 3, 5], [2, 4, 6]]
    assert [record.getMessage().partition(", ")[2] for record in caplog.records] == [
        "line 5: the closing rows, from 'Mean' on, are left out."
    ]
    assert read("id,0s,1s\nA,1,2\nB,3,4\nC,4,5\nMax,,9\n").keys[-1] == ("Max",)
    assert read("name,x,y\nAnn,1,2.1\nBob,2,4.2\nDee,4,8.3\nMax,5,12.5\n").y == [[2.1, 4.2, 8.3, 12.5]]
    assert read("id,0s,1s\nblank,1,2\nbound,3,4\nfree,4,5\ntotal,7,9\n").keys[-1] == ("total",)
    assert read("id,time,value\n" + "total,0,1\ntotal,1,2\n" * 3 + "total,2,3").y == [[1, 2] * 3 + [3]]
