import gzip
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from mtltoolbox.data.files import ReadOptions, match_column, read_table

EXAMPLES = Path(__file__).parents[2] / "datasets" / "examples"
CLEAN = "site,size,colour,y\nKöln,1234.5,red,1\nCork,-2.25,blue,\nCork,3,red,0.5\n"
GERMAN = CLEAN.replace(",", ";").replace(".", ",")


@pytest.fixture
def read(tmp_path):
    def read_text(text, **options):
        path = tmp_path / "table.csv"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_table(path, ReadOptions(**options))

    return read_text


def assert_is_clean(table):
    assert list(table) == ["site", "size", "colour", "y"]
    assert table["site"].tolist() == ["Köln", "Cork", "Cork"]
    assert table["colour"].tolist() == ["red", "blue", "red"]
    np.testing.assert_array_equal(table[["size", "y"]], [[1234.5, 1], [-2.25, np.nan], [3, 0.5]])


SAVED = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": CLEAN.replace(",\n", ",NA\n").replace(",", " "),
    "decimal commas": GERMAN,
    "thousands points": GERMAN.replace("1234", "1.234"),
    "thousands spaces": GERMAN.replace("1234", "1\u00a0234"),
    "thousands commas": CLEAN.replace("1234.5", '"1,234.5"'),
    "byte order mark": "\ufeff" + CLEAN,
    "Windows line ends": CLEAN.replace("\n", "\r\n"),
    "Mac line ends": CLEAN.replace("\n", "\r"),
    "blank lines": "\n" + CLEAN.replace("1\n", "1\n\n  \n") + ",,,\n",
    "title": "Sales, by site\n\n" + CLEAN,
    "padded title": "Sales,,,\nExported:,today,,\n" + CLEAN,
    "separator hint": "sep=;\n" + GERMAN,
    "padded cells": CLEAN.replace(",", " , "),
    "empty last column": CLEAN.replace("\n", ",\n"),
    "typographic minus": CLEAN.replace("-", "−"),
    "combining accent": CLEAN.replace("ö", "o\u0308"),
}


@pytest.mark.parametrize("task", ["site", None])
@pytest.mark.parametrize("way", SAVED)
def test_same_as_the_clean_file(read, way, task):
    assert_is_clean(read(SAVED[way], task=task))


def test_compressed(tmp_path):
    (tmp_path / "table.csv.gz").write_bytes(gzip.compress(CLEAN.encode()))
    assert_is_clean(read_table(tmp_path / "table.csv.gz"))


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_other_encodings_are_named(read, encoding):
    with pytest.raises(ValueError, match=f"`encoding`.*{encoding}"):
        read(CLEAN.encode(encoding))
    assert_is_clean(read(CLEAN.encode(encoding), encoding=encoding))


@pytest.mark.parametrize("name", ["stores", "clinics", "assays"])
def test_the_examples_agree_with_pandas(name):
    expected = pd.read_csv(EXAMPLES / f"{name}.csv")
    table = read_table(EXAMPLES / f"{name}.csv").astype(expected.dtypes)
    pd.testing.assert_frame_equal(table, expected)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("a,b\n", "no rows"),
        ("Title\n\na,b\n1,2\n\n  \n3,oops\n4,5\n", "'b' should hold numbers, but has 'oops' in row 7"),
        ("a,b\n1,?\n2,?\n3,?\n4,0\n", "'?' in row 2"),
        ("a,b\n1,5 kg\n2,6 kg\n", "'5 kg' in row 2"),
        ("a,b\n1,2\n3,inf\n", "'b' is infinite in row 3"),
        ("a,b\n1,2\n3\n4,5\n", "Row 3 has 1 cells where 2"),
        ('a,b\n1,"x\n2,y\n3,z\n', "in row 2 seems not to be closed"),
        ("a,b\nx,1\ny,2\nTotal,3\n", "Row 4 starts with 'Total'"),
        ("a,a\n1,2\n", "More than one column is named 'a'"),
        ("a,,c\n1,2,3\n", "Column 2 has values but no name"),
        ("63,1,0.5\n67,0,1.5\n", "no header"),
        ("a;b\n1.234;2\n", "`decimal`"),
        ('a,b\n"1,234",2\n', "`decimal`"),
        ("a;b\n1.5;2,5\n", "`decimal`"),
        ("a,b\n1,red\n2,Red\n", "both 'Red' and 'red' (row 3)"),
    ],
)
def test_errors_name_the_cause(read, text, message):
    with pytest.raises(ValueError, match=r"table\.csv: .*" + re.escape(message)):
        read(text)


@pytest.mark.parametrize(("decimal", "value"), [(".", 1.234), (",", 1234)])
def test_the_decimal_option_settles_a_doubt(read, decimal, value):
    assert read("a;b\n1.234;2\n", decimal=decimal)["a"][0] == value


@pytest.mark.parametrize(
    ("labels", "order"),
    [
        (["007", "7", "NA"], None),
        (["07", "7"], None),
        (["1", "2", "K"], None),
        (["10", "-1", "9"], ["-1", "9", "10"]),
        (["2024-10-01", "2024-09-30"], ["2024-09-30", "2024-10-01"]),
    ],
)
def test_labels_are_text_in_their_natural_order(read, labels, order):
    column = read("t,x\n" + "".join(f"{label},1\n" for label in labels), task="t")["t"]
    assert column.tolist() == labels
    assert (list(column.cat.categories) if column.cat.ordered else None) == order
    for label in labels:
        assert read(f"t,x\n{label},1\n", task="t")["t"][0] == label


def test_codes(read):
    text = "1.0,0.0,?,x\n1,200,0,7\n-999,-999.0,2,8\n"
    names = ["cp", "chol", "ca", "note"]
    table = read(text, names=names, categorical=["cp"], drop=["note"], missing=["?", "-999", "CHOL=0"])
    assert table["cp"].cat.codes.tolist() == [0, 0, -1]
    np.testing.assert_array_equal(table.drop(columns="cp"), [[np.nan, np.nan], [200, 0], [np.nan, 2]])


def test_a_text_column_keeps_na(read):
    assert read("region,x\nNA,1\nEU,NA\n")["region"].tolist() == ["NA", "EU"]


def test_given_names_are_counted_and_are_not_read_as_data(read):
    assert read("B,A\n1,2\n", names=["a", "b"], numeric=["a", "b"]).to_dict("list") == {"a": [2], "b": [1]}
    with pytest.raises(ValueError, match="2 column names were given, but the file has 3"):
        read("1,2,3\n", names=["a", "b"])


def test_row_names_are_left_out_aloud(read):
    with pytest.warns(UserWarning, match="first column has no name"):
        assert list(read(",a,b\n0,1,2\n")) == ["a", "b"]


def test_names_match_despite_spaces_and_case(read):
    assert list(read("Site ID ,Y\na,1\n", task="siteid", numeric="y")) == ["siteid", "y"]
    assert match_column("a", ["A", "a"]) == "a"
    assert match_column("assay_a", ["Assay A"]) == "Assay A"
    with pytest.raises(ValueError, match="could be any"):
        match_column("ab", ["AB", "a b"])
    with pytest.raises(ValueError, match="nearest are 'colour'"):
        read(CLEAN, task="color")
