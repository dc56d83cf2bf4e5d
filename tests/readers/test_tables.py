import gzip

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from calibration.readers import files, grids
from calibration.readers.columns import find_column, label, numbers
from calibration.readers.tables import largest_table, read_table
from simulators.errors import InputError
from simulators.text import decode
from tests.readers.samples import saved, workbook

CLEAN = "energy,temp °C\n1234.5,-2.25\n980,0.125\n20000,11\n"
VALUES = [[1234.5, -2.25], [980, 0.125], [20000, 11]]


def values(path):
    table = read_table(path)
    return np.column_stack([numbers(table, name) for name in ("energy", "temp °C")]).tolist()


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", "|"),
        CLEAN.replace(",", ", "),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace("\n", "\n\n,\n"),
        CLEAN.replace("energy,temp °C", " ENERGY ,Temp_°c"),
        CLEAN.replace("energy", "Energy (kWh)"),
        CLEAN.replace("energy", "# energy"),
        CLEAN.replace("980", "energy,temp °C\n980"),
        CLEAN.replace("°C\n", "°C\nkWh,°C\n"),
        CLEAN + "Total,9.1\nSource: the meter\n",
        "Runs of 3 May, 2024\nAccount,12345\n\n" + CLEAN,
        "Source,Latitude\n7,40.1\n" + CLEAN,
        "sep=;\nenergy;temp °C\n1.234,5;-2,25\n980;0,125\n20.000;11\n",
        "energy;temp °C\n1 234,5;−2,25\n980;0,125\n20\u00a0000;11\n",
        'energy,temp °C\n"1,234.5",(2.25)\n980,0.125\n"20,000",11\n',
        'energy,temp °C\n"1234,5","-2,25"\n980,"0,125"\n20000,11\n',
        "energy,temp °C\n1234.5 kWh,2.25-\n980 kWh,1.25e-1\n20000 kWh,11\n",
        ",energy,temp °C\n0,1234.5,-2.25\n1,980,0.125\n2,20000,11\n",
    ],
)
def test_each_way_of_saving_gives_the_clean_values(tmp_path, text):
    assert values(saved(tmp_path, text)) == VALUES
    assert read_table(tmp_path / "file.csv").shape == (3, 2)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_encodings(tmp_path, encoding):
    assert values(saved(tmp_path, CLEAN, encoding=encoding)) == VALUES


def test_spaces_as_separators_and_compression(tmp_path):
    path = saved(tmp_path, gzip.compress(b"a   b\n1.5 2\n3   4\n"), "runs.txt.gz")
    assert read_table(path).to_numpy().tolist() == [[1.5, 2], [3, 4]]


def test_a_workbook_with_a_cover_sheet_keeps_its_row_numbers(tmp_path):
    path = workbook(tmp_path, [["Read me"]], [["Runs"], [], ["energy", "temp °C"], *VALUES, ["Total", 9]])
    assert values(path) == VALUES
    assert read_table(path).index.tolist() == [4, 5, 6]


def test_a_workbooks_three_decimals_are_never_thousands(tmp_path):
    assert read_table(workbook(tmp_path, [["a"], [1.234], [645]]))["a"].tolist() == [1.234, 645]


def test_units_in_a_row_or_in_cells_are_kept(tmp_path):
    table = read_table(saved(tmp_path, "use,air\n,°F\n3 therms,50\n4 therms,60\n"))
    assert [label(table, name) for name in table] == ["use therms", "air °F"]


@given(
    st.lists(st.tuples(*[st.floats(-1e9, 1e9)] * 2), min_size=1, max_size=8),
    st.sampled_from([(",", "."), (";", ","), ("\t", ","), ("\t", ".")]),
)
def test_what_pandas_writes_is_read_back_exactly(rows, style):
    frame = pd.DataFrame([*rows, (0.5, 0.25)], columns=["a", "b"])
    text = frame.to_csv(sep=style[0], decimal=style[1], index=False, lineterminator="\n")
    np.testing.assert_array_equal(largest_table(text, "file"), frame)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a;b\n1,234;1\n2,345;2\n", "row 2, column 'a': '1,234' is ambiguous"),
        ("a,b\n1.234,1\n645,2\n", "row 2, column 'a': '1.234' is ambiguous"),
        ("a;b\n1.5;1\n2.5;1\n3,5;2\n", "row 4, column 'a': '3,5' has another decimal mark"),
        ("Title\n\na,b\n1,2\nabout 3,4\n5,6\n", "row 5, column 'a': 'about 3' is not a number"),
        ("a,b\n1,2\n3,4\nlost,lost\n5,6\n", "row 4, column 'a': 'lost' is not a number"),
        ("a,b\nlost,2\n3,4\n5,6\n", "row 2, column 'a': 'lost' is not a number"),
        ("a,b\n1,2\n,4\n", "row 3, column 'a': the cell has no value"),
        ("a,b\n1e999,2\n", "not a finite number"),
        ("b,a\n1,980\n2,1,234\n", "row 3: there are more cells than column names"),
        ("a,A\n1,2\n", "two columns are called"),
        ("aa,b\n1,2\n", "no column 'a'. Did you mean 'aa'"),
        ('a,b\n"1,2\n3,4\n', "quotation mark"),
        ("1,2\n3,4\n", "header row"),
        ("a,b\n", "no table"),
        ("", "empty"),
        (b"\x89PNG\0\0\x01", "not text"),
        (b"PK\x03\x04 cut short", "damaged"),
    ],
)
def test_faults_name_their_row_and_cause(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        numbers(read_table(saved(tmp_path, text)), "a")


def test_thousands_are_settled_by_the_rest_of_the_file(tmp_path):
    assert read_table(saved(tmp_path, "a;b\n1.234;0,5\n2.345;1\n"))["a"].tolist() == [1234, 2345]
    assert read_table(saved(tmp_path, "a;b\n1.234;1\n645;1\n"))["a"].tolist() == [1234, 645]
    assert read_table(saved(tmp_path, "a;b\n1,234;0,5\n2,345;1\n"))["a"].tolist() == [1.234, 2.345]


def test_an_exact_name_wins_over_one_in_another_case():
    assert find_column(pd.DataFrame(columns=["t", "T"]), "T") == "T"


def test_a_missing_file_is_bad_input(tmp_path):
    with pytest.raises(InputError, match="this cannot be opened"):
        read_table(tmp_path / "absent.csv")


def test_limits_of_text(tmp_path, monkeypatch):
    with pytest.raises(InputError, match="2,000 columns"):
        read_table(saved(tmp_path, "a," * 5000))
    with pytest.raises(InputError, match="10,000,000 cells"):
        read_table(saved(tmp_path, "a," * 1000 + "\n1" * 20_000))
    with pytest.raises(InputError, match="2,000,000 rows"):
        read_table(saved(tmp_path, "a" + "\n1" * 2_000_001))
    monkeypatch.setattr(files, "MAX_BYTES", 1000)
    with pytest.raises(InputError, match="1,000 bytes"):
        read_table(saved(tmp_path, gzip.compress(b"1" * 5000), "small.csv.gz"))


def test_small_workbooks_that_would_fill_memory(tmp_path, monkeypatch):
    corners = '<row r="1"><c r="A1"><v>1</v></c></row><row r="1000000"><c r="ALL1000000"><v>1</v></c></row>'
    with pytest.raises(InputError, match="cells"):
        read_table(workbook(tmp_path, corners))
    with pytest.raises(InputError, match="bytes of text"):
        read_table(workbook(tmp_path, '<row><c t="s"><v>0</v></c></row>' * 5000, shared="x" * 100_000))
    monkeypatch.setattr(grids, "MAX_BYTES", 100_000)
    with pytest.raises(InputError, match="when unpacked"):
        read_table(workbook(tmp_path, " " * 200_000))


@given(st.text("a1,;#$[\n°³é€£\xa0", min_size=1), st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]))
def test_text_survives_each_encoding(text, encoding):
    text = text.replace("é", "é ")  # in Windows-1252, é and two signs can spell a letter of UTF-8
    assert decode(text.encode(encoding), "file") == text
