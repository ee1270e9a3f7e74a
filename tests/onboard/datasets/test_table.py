import csv
import io
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nextlook.firmware_iface.errors import InputError
from nextlook.onboard.datasets.table import Table, csv_text

TEXTS = st.text('ab é,;"=+-@', max_size=6).map(lambda text: " ".join(text.split()))
ROWS = st.lists(st.tuples(TEXTS, st.floats(-1e6, 1e6, width=32), st.integers(-9, 9)), max_size=6)


def read(folder, text, block=()):
    (folder / "t.csv").write_text(text, "utf-8", newline="")
    return Table(folder / "t.csv", "a name", lambda names: "name" in names, lambda _: list(block))


@given(ROWS, st.sampled_from(",;\t"), st.booleans(), st.sampled_from([(1, 2), (2, 1)]))
def test_what_the_csv_module_writes_is_read_back(tmp_path_factory, rows, delimiter, comma, block):
    rows, text = [("first", 0.5, 1), *rows], io.StringIO()
    cells = [(name, str(x).replace(".", ",") if comma else x, n) for name, x, n in rows]
    csv.writer(text, delimiter=delimiter).writerows([("Name", "x", "n"), *cells])
    table = read(tmp_path_factory.getbasetemp(), text.getvalue(), block)
    assert table.texts("name") == [row[0] for row in rows]
    assert table.block.tolist() == [[row[column] for column in block] for row in rows]


@given(ROWS)
def test_written_text_is_no_formula_and_reads_back_the_same(tmp_path_factory, rows):
    rows = [("first", 0.5, 1), *rows]
    text = csv_text([("name", "x", "n"), *rows])
    assert not any(row[0].startswith(tuple("=+-@")) for row in csv.reader(io.StringIO(text)))
    table = read(tmp_path_factory.getbasetemp(), text)
    assert (
        list(zip(table.texts("name"), table.numbers("x"), table.numbers("n"), strict=True)) == rows
    )


@pytest.mark.parametrize(
    "cell",
    [
        "2026-05-03T14:05:09.25Z",
        "2026-05-03 14:05:09,25",
        "2026/05/03 14:05:09.250 UTC",
        "20260503T233509.25+0930",
    ],
)
def test_dates_with_the_year_first_are_read(tmp_path, cell):
    expected_s = np.datetime64("2026-05-03T14:05:09.25", "ms").astype(int) / 1000
    assert read(tmp_path, f"name;t\na;{cell}\n").times_s("t").tolist() == [expected_s]


@pytest.mark.parametrize("cell", ["03/05/2026 14:05", "3.5.26 14:05", "14:05:09", "2026-05-03"])
def test_other_dates_are_refused(tmp_path, cell):
    with pytest.raises(InputError, match=r"line 2: .* year first"):
        read(tmp_path, f"name,t\na,{cell}\n").times_s("t")


def test_names_that_look_the_same_are_the_same(tmp_path):
    table = read(tmp_path, "name\ntug\xa0 boat\nCo\u0302te\n7.0\n7.5\n")
    assert table.texts("name") == ["tug boat", "Côte", "7", "7.5"]


def test_a_spreadsheets_day_numbers_are_not_taken_for_seconds(tmp_path):
    with pytest.raises(InputError, match="day numbers"):
        read(tmp_path, "name,t\na,46145.999653\nb,46145.999664\n").times_s("t")


def test_a_bad_cell_far_down_is_named_by_its_line(tmp_path):
    with pytest.raises(InputError, match="line 5004: 'x' is not a number"):
        read(tmp_path, 'name,a,b\n"two\nlines",1,2\n' + "n,1,2\n" * 5000 + "n,1,x\n", (1, 2))


def test_an_endless_line_is_refused_without_being_read(tmp_path):
    with (tmp_path / "t.csv").open("wb") as file:
        file.truncate(2**30)
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match="line 1 has no end"):
            Table(tmp_path / "t.csv", "a name", lambda names: "name" in names)
        assert tracemalloc.get_traced_memory()[1] < 50e6
    finally:
        tracemalloc.stop()
