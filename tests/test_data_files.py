"""Every way of saving one table gives the same rows, or a message that names the cause."""

import csv
import datetime as dt
import io
import json
import random
import zipfile
from xml.sax.saxutils import escape

import numpy as np
import polars as pl
import pytest

from tinybayes import data
from tinybayes.data import text as text_blocks
from tinybayes.errors import TinybayesError

HEADER = ["temp", "light", "room", "label"]
_random = random.Random(0)
ROWS = [
    [
        f"{_random.gauss(5, 9):.2f}",
        str(_random.randrange(5000)),
        _random.choice(["Küche", "None", "hall way"]),
        _random.choice(["café", "walking"]),
    ]
    for _ in range(30)
]


def joined(rows, separator=",", **more):
    file = io.StringIO()
    csv.writer(file, delimiter=separator, lineterminator="\n", **more).writerows(rows)
    return file.getvalue()


def numbers_as(spell):
    return [HEADER] + [[spell(float(a)), spell(float(b)), *rest] for a, b, *rest in ROWS]


CLEAN = joined([HEADER, *ROWS])
LINES = CLEAN.splitlines(keepends=True)
ARFF = (
    "% A remark\n@RELATION rooms\n@attribute temp real\n@attribute 'light' numeric\n"
    "@attribute room {Küche, None, 'hall way'}\n@attribute label {café,walking}\n@data\n"
    + joined(ROWS).replace("hall way", "'hall way'")
)
SAME = {
    "tabs": joined([HEADER, *ROWS], "\t"),
    "bars": joined([HEADER, *ROWS], "|"),
    "spaces": joined([HEADER, *ROWS], " "),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": joined(numbers_as(lambda x: str(x).replace(".", ","))),
    "thousands": joined(numbers_as(lambda x: f"{x:,.2f}")),
    "units": joined(numbers_as(lambda x: f"{x} °C")),
    "accountants' negatives": joined(numbers_as(lambda x: f"({-x})" if x < 0 else x)),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "windows": CLEAN.encode("cp1252"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no final newline": CLEAN.strip(),
    "all quoted": joined([HEADER, *ROWS], quoting=csv.QUOTE_ALL),
    "whole lines quoted": joined([line.strip()] for line in LINES),
    "whole lines quoted, with quoted cells": joined(
        [line] for line in joined([HEADER, *ROWS], ";", quoting=csv.QUOTE_ALL).splitlines()
    ),
    "a remark under no heading": joined(
        [*row, "checked" * (at == 9)] for at, row in enumerate([HEADER, *ROWS])
    ),
    "title": "Readings, first floor\n\n" + CLEAN,
    "padded title": "Readings,,,\n,,,\n" + CLEAN,
    "facts above": "Device:,Pico\nRate:,50,Hz\n" + CLEAN,
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "units row": LINES[0] + "°C,lux,,\n" + "".join(LINES[1:]),
    "dashes for units": LINES[0] + "-,-,-,-\n" + "".join(LINES[1:]),
    "two rows of units": LINES[0] + "°C,lux,,\nAvg,Max,,\n" + "".join(LINES[1:]),
    "title as wide as the table": "Readings, first floor, east wing, 2024\n" + CLEAN,
    "header as numpy writes it": "# " + CLEAN,
    "boot messages": "rst:0x1 (POWERON_RESET),boot:0x13\nclk:0,q:0,d:0,cs:0,hd:0,wp:0\n" + CLEAN,
    "serial monitor": "".join(f"12:00:{i:02}.250 -> {x}" for i, x in enumerate(LINES)),
    "printed tuples": "".join(f"({x.strip()})\n" for x in LINES),
    "units with no space": joined(numbers_as(lambda x: f"{x}mV")),
    "plotter names": joined(numbers_as(lambda x: f"v:{x}")),
    "hexadecimal": joined([HEADER] + [[a, hex(int(b)), *rest] for a, b, *rest in ROWS]),
    "a decimal mark for each column": joined(
        [HEADER] + [[a.replace(".", ","), f"{b}.00", *rest] for a, b, *rest in ROWS], ";"
    ),
    "averages": CLEAN + "\nSum,9000,,\nAverage,300,,\n",
    "totals": CLEAN + "Total,9000,,\n",
    "empty rows": "".join(LINES[:9]) + "\n,,,\n  \n" + "".join(LINES[9:]) + "\n\n",
    "remarks": "".join(LINES[:9]) + "# rebooted, sorry\n" + "".join(LINES[9:]),
    "repeated header": "".join(LINES[:9] + LINES[:1] + LINES[9:]),
    "stray spaces": CLEAN.replace(",", " , "),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "other case": CLEAN.replace("walking", "Walking", 2).replace("label", "LABEL"),
    "cut between cells": CLEAN + "3.5,12",
    "cut in the label": CLEAN + "3.5,12,None,walk",
    "power cut": CLEAN + "\0" * 500,
    "row names from R": LINES[0] + "".join(f'"{i}",{x}' for i, x in enumerate(LINES[1:], 140)),
    "index from pandas": "," + LINES[0] + "".join(f"{i},{x}" for i, x in enumerate(LINES[1:])),
    "json lines": "\n".join(json.dumps(dict(zip(HEADER, row, strict=True))) for row in ROWS),
    "arff": ARFF,
}


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        path = tmp_path / "readings [1].csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return data.read_training(path, data.Options(**options))

    return read


def assert_same_rows(dataset, names=("temp", "light", "room")):
    assert tuple(column.name for column in dataset.columns) == names
    assert [column.kind for column in dataset.columns] == ["numeric", "numeric", "categorical"]
    expected = [[np.float32(a), np.float32(b), room] for a, b, room, _ in ROWS]
    assert list(data.board_rows(dataset)) == expected
    assert [dataset.classes[k] for k in dataset.labels] == [row[3] for row in ROWS]


def workbook(rows):
    """The least that is an .xlsx file."""
    space = "http://schemas.openxmlformats.org"

    def cell(value):
        if isinstance(value, float):
            return f"<c><v>{value}</v></c>"
        return f'<c t="inlineStr"><is><t>{escape(value)}</t></is></c>'

    def link(kind, target):
        return (
            f'<Relationships><Relationship Id="r" Target="{target}" '
            f'Type="{space}/officeDocument/2006/relationships/{kind}"/></Relationships>'
        )

    body = "".join(f"<row>{''.join(map(cell, row))}</row>" for row in rows)
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as book:
        book.writestr("_rels/.rels", link("officeDocument", "xl/workbook.xml"))
        book.writestr("xl/_rels/workbook.xml.rels", link("worksheet", "worksheets/a.xml"))
        book.writestr(
            "xl/workbook.xml",
            f'<workbook xmlns:r="{space}/officeDocument/2006/relationships">'
            '<sheets><sheet name="Data" sheetId="1" r:id="r"/></sheets></workbook>',
        )
        book.writestr(
            "xl/worksheets/a.xml", f"<worksheet><sheetData>{body}</sheetData></worksheet>"
        )
    return file.getvalue()


@pytest.mark.parametrize("form", SAME)
def test_each_form_reads_as_the_clean_file(read, form):
    assert_same_rows(read(SAME[form]).dataset)


@pytest.mark.parametrize("separator", ",;\t")
def test_no_header(read, separator):
    found = read(joined(ROWS, separator))
    assert_same_rows(found.dataset, ("column1", "column2", "column3"))
    assert "no header row" in found.notes[0]


def test_a_capture_that_starts_within_a_line_or_with_no_reading(read):
    found = read("17,None,walking\n" + joined(ROWS))
    assert_same_rows(found.dataset, ("column1", "column2", "column3"))
    assert "row 1, whose start is cut off" in found.notes[0]
    assert len(read("nan,nan,None,walking\n" + joined(ROWS)).dataset) == len(ROWS) + 1
    plotted = read("".join(f"x:{a},y:{b},{label}\n" for a, b, _, label in ROWS)).dataset
    np.testing.assert_equal(plotted.values, np.array([row[:2] for row in ROWS], np.float32))


@pytest.mark.parametrize("body", ["1.5,a\n2.5,b\n0.5,a\n", "hi there,a\nsee you,b\nbye now,a\n"])
def test_a_title_with_a_comma_above_two_columns(read, body):
    dataset = read("My data, day one\nx,label\n" + body).dataset
    assert (dataset.columns[0].name, dataset.classes, len(dataset)) == ("x", ("a", "b"), 3)


@pytest.mark.parametrize(("separator", "mark"), [",,", ";,", ";.", "\t."])
def test_thousands_are_told_by_the_hundreds_beside_them(read, separator, mark):
    values = [1294, 941, 1423, 1100, 998]
    rows = [[f"{value:,}".replace(",", mark), "ab"[value % 2]] for value in values]
    assert read(joined([["co2", "label"], *rows], separator)).dataset.values.T.tolist() == [values]


@pytest.mark.parametrize("late", ["5,125", "5.125", "5,1250"])
def test_a_decimal_mark_that_comes_late(read, monkeypatch, late):
    monkeypatch.setattr(text_blocks, "BLOCK", 500)
    dataset = read("x;label\n" + "0;a\n0;b\n" * 200 + f"{late};a\n" * 50).dataset
    assert dataset.values[-50:, 0].tolist() == [5.125] * 50


def test_categories_are_not_taken_for_headings_or_summaries(read):
    assert len(read("crew,a\n1st,b\n2nd,a\n3rd,b\n1st,a\ncrew,b\n").dataset) == 6
    assert len(read("grade,label\ngood,a\npoor,b\ngood,a\naverage,b\n").dataset) == 4


def test_a_numeric_label_cut_short_is_no_class(read):
    assert read("x,label\n" + "1.5,10\n2.5,20\n" * 20 + "1.5,1").dataset.classes == ("10", "20")


def test_stray_quotes_between_tabs_swallow_no_rows(read):
    messages = ['"Hi there', "plain words", '"Another one', "more words", 'ends so"', "the last"]
    lines = "".join(f"{'ab'[i % 2]}\t{text}\n" for i, text in enumerate(messages))
    found = read("label\ttext\n" + lines, types={"text": "text"})
    assert found.dataset.texts[0].tolist() == messages


def test_excel(read):
    assert_same_rows(read(workbook([["Readings"], [], *numbers_as(float)])).dataset)
    typed_as_text = numbers_as(lambda x: str(x).replace(".", ",") if x < 0 else x)
    assert_same_rows(read(workbook(typed_as_text)).dataset)
    with pytest.raises(TinybayesError, match="no sheet is called 'Other'; there are Data"):
        read(workbook([HEADER, *ROWS]), sheet="Other")


def test_parquet(read):
    file = io.BytesIO()
    pl.read_csv(CLEAN.encode()).write_parquet(file)
    assert_same_rows(read(file.getvalue()).dataset)
    with pytest.raises(TinybayesError, match="Parquet file is damaged"):
        read(file.getvalue()[:-50])


def test_nested_parquet_becomes_columns(read):
    row = {"a": {"x": 1.5}, "b": [7, 8], "took": dt.timedelta(minutes=2), "label": "up"}
    file = io.BytesIO()
    frame = pl.DataFrame([row] * 3)
    frame.with_columns(c=frame["b"].list.to_array(2)).write_parquet(file)
    dataset = read(file.getvalue()).dataset
    assert [c.name for c in dataset.columns] == ["a.x", "b.0", "b.1", "took", "c.0", "c.1"]
    assert dataset.values[0].tolist() == [1.5, 7, 8, 120, 7, 8]


def test_arff_keeps_declared_categories_and_reads_sparse_rows(read):
    header = "@relation r\n@attribute a {1,2,3}\n@attribute b numeric\n@attribute c {x,y}\n@data\n"
    dataset = read(header + "2,?,x\n{1 7.5, 2 y}\n2,1,y % why\n").dataset
    assert dataset.columns[0].categories == ("2", "1", "3")
    np.testing.assert_equal(dataset.values, [[0, np.nan], [1, 7.5], [0, 1]])
    assert dataset.labels.tolist() == [0, 1, 1]


def test_nested_json_becomes_columns(read):
    dataset = read('{"a": {"x": 1.5}, "b": [7, null], "label": 10}\n' * 3 + '{"a": {"x').dataset
    assert [column.name for column in dataset.columns] == ["a.x", "b.0"]
    assert (len(dataset), dataset.classes) == (3, ("10",))


def test_headers_that_are_numbers(read):
    body = "".join(f"{i * 7 % 5}.5,{i % 3}.5,{i % 4}.5,{'ab'[i % 2]}\n" for i in range(20))
    for header in ("0,1,2,3", "410,435,460,fruit"):
        assert read(f"{header}\n{body}").dataset.label == header.rpartition(",")[2]


@pytest.mark.parametrize("seed", range(8))
def test_any_text_survives_any_block_size(read, monkeypatch, seed):
    rng = random.Random(seed)
    pieces = ["a b", ",", '"', "\n", "é", "词", ";", "\t", " "]
    messages = ["x" + "".join(rng.choices(pieces, k=rng.randrange(9))) + "y" for _ in range(60)]
    path = joined([["text", "label"], *([text, "ab"[i % 2]] for i, text in enumerate(messages))])
    monkeypatch.setattr(text_blocks, "BLOCK", rng.randrange(20, 200))
    found = read(path, types={"text": "text"}, separator=",", encoding="utf-8")
    assert found.dataset.texts[0].tolist() == messages


def test_a_lone_column_of_sentences_is_not_split_at_commas(read):
    found = read("text\nfree prize, call now\nsee you, my friend\n", label_files=True)
    assert found.dataset.texts[0].tolist() == ["free prize, call now", "see you, my friend"]


def test_an_inch_mark_is_no_quote(read):
    dataset = read('size,label\n5" disk,a\n3 m,b\n3 m,a\n').dataset
    assert dataset.columns[0].categories == ("3 m", '5" disk')


def test_short_lines_are_reported(read):
    found = read("".join(LINES[:4]) + "1.5,20\n" + "".join(LINES[4:]))
    assert "too few cells in 1 line, from row 5" in found.notes[0]
    assert found.dataset.labels[3] == -1


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "the file is empty"),
        ("a,b,label\n", "a header, but no rows"),
        (CLEAN + "1,2,3,4,5\n" + LINES[1], "row 32 has 5 cells, but the table has 4 columns"),
        (CLEAN + '1,2,"open,x\n' + "".join(LINES[1:4]), "row 32 opens a quote"),
        (CLEAN + '1,2,"open,x\n1,2,"again,x\n' + LINES[1], "row 32 opens a quote"),
        ("a\tlabel\n1,234\tx\n5,678\ty\n", "'1,234' may mark decimals or thousands"),
        (random.Random(0).randbytes(5000), "not a table"),
        (CLEAN.encode("utf-16-le"), "give --encoding"),
        (b"PK\3\4 not a workbook", "cannot be read as a workbook"),
        ('{"a": 1, "b": 2}\n[1]\n{"a": 1}\n', "row 2 is not a JSON object"),
        (ARFF + "1,2\n", "row 38 has 2 values for 4 attributes"),
        ("a,label\n" + "1" * (1 << 21), "line is past the limit"),
        (joined([map("c{}".format, range(4200)), [1] * 4200]), "past the limit of 4096"),
        ("a,label\n" + "".join(f"1,c{i}\n" for i in range(256)), "limit of 255 classes"),
        (joined([["a", "b"], *([1, i / 7] for i in range(30))]), "'b' holds measurements"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 50 else "",
)
def test_refusals_name_the_cause(read, content, message):
    with pytest.raises(TinybayesError, match=message):
        read(content)


def test_options_settle_what_is_ambiguous(read):
    table = "a\tlabel\n1,234\tx\n5,678\ty\n"
    assert read(table, decimal=".").dataset.values[0, 0] == 1234
    assert read(table, decimal=",").dataset.values[0, 0] == np.float32(1.234)
    assert (
        read("a,label\n1,да\n2,нет\n".encode("cp1251"), encoding="cp1251").dataset.classes[0]
        == "да"
    )


@pytest.mark.parametrize("form", ["tabs", "decimal commas", "all quoted", "json lines", "arff"])
def test_damaged_files_are_read_or_refused_but_never_crash(read, form):
    rng = random.Random(form)
    outcomes = set()
    for _ in range(40):
        damaged = bytearray(SAME[form].encode()[: rng.choice([30, 200, 2000])])
        for _ in range(rng.randrange(1, 6)):
            damaged[rng.randrange(len(damaged))] = rng.choice(b"\n\r\t ,;\"'{}%?\0\xff9")
        try:
            outcomes.add(len(read(bytes(damaged)).dataset) > 0)
        except TinybayesError:
            outcomes.add("refused")
    assert outcomes == {True, "refused"}
