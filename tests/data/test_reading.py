import gzip
import json
import zipfile

import numpy as np
import pandas as pd
import pytest

import causalfair as cf
from causalfair.data import limits
from causalfair.data.frames import as_frame
from causalfair.errors import DataError

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture
def read(tmp_path):
    def read_text(text, name="people.csv", **options):
        (tmp_path / name).write_bytes(text.encode() if isinstance(text, str) else text)
        return cf.read_table(tmp_path / name, **options)

    return read_text


def column(read, cells, **options):
    """Read one column of cells, from a semicolon file that says nothing else about numbers."""
    return read("sex;x\n" + "".join(f"{'FM'[i % 2]};{cell}\n" for i, cell in enumerate(cells)), **options)


def test_every_form_of_a_file_reads_as_the_clean_table(file_form):
    clean, path, options = file_form
    for expect in (None, ["sex", "hired"]):
        pd.testing.assert_frame_equal(cf.read_table(path, expect=expect, **options).data, clean)


def test_a_clean_file_needs_no_note_and_serves_as_a_frame(read):
    table = read("sex,age\nF,30\nM,41\nF,52\n")
    assert table.notes == []
    assert as_frame(table) is table.data
    assert json.loads(json.dumps(table.to_dict()))["types"] == {"sex": "binary", "age": "continuous"}


def test_rows_that_are_not_people_are_counted_with_the_reason(read):
    people = "F,north,30\nM,north,41\nF,south,52\nM,south,28\n"
    header = "sex,site,age\n"
    table = read(f"{header},,years\n{people}Subtotal,,151\n{header}{people}Total,,302\n\nSource: payroll\n")
    assert (table.rows_read, len(table.data)) == (13, 8)
    assert table.set_aside == {
        "names or units, not a person": [2],
        "a total, not a person": [7, 13],
        "repeats the header": [8],
        "a note below the table": [15],
    }
    assert "Set aside 2 of 13 rows (line 7, 13): a total, not a person." in table.notes


@pytest.mark.parametrize(
    "text",
    [
        "loss,age\nTotal,30\nPartial,41\nPartial,52\nTotal,28\n",
        "loss,sex,age\nPartial,F,30\nPartial,M,41\nTotal,F,52\nTotal,?,28\n",
        "sex,site,age\n?,?,?\nF,north,30\nM,north,41\nF,,\n",
        "sex,site,age\nX,moon,NA\nF,north,30\nM,north,41\nF,north,52\n",
    ],
)
def test_unusual_people_are_kept(read, text):
    assert len(read(text).data) == 4


def test_spellings_are_merged_and_reported(read):
    table = column(read, ["Male", "male", " MALE", "Male", "Female", "Male.", "Zoe\u0308", "Zoë"])
    assert table.data["x"].value_counts().to_dict() == {"Male": 5, "Zoë": 2, "Female": 1}
    assert table.notes == ["'x': merged 'MALE', 'Male.', 'male' into 'Male'."]


def test_keys_and_verbatim_columns_keep_their_spelling(read):
    keys = [f"{letter}{n}x" for n in range(15) for letter in "aAb"]
    assert column(read, keys).data["x"].tolist() == keys
    assert column(read, ["AA", "Aa", "?", "1"], verbatim="x").data["x"].tolist() == ["AA", "Aa", "?", "1"]


@pytest.mark.parametrize(
    "cells",
    [
        ["None", "Some", "None"],
        ["NA", "EU", "NA"],
        ["007", "7", "150"],
        ["2_1", "21", "3_4"],
        ["31.01.2024", "01.02.2024", "15.03.2024"],
        ["01/02/2024", "03/04/2024", "05/06/2024"],
        ["12345678901234567890", "12345678901234567891", "1"],
        ["36 months", "60 months", "36 months"],
        ["A+", "A-", "A"],
    ],
)
def test_categories_codes_and_dates_stay_as_typed(read, cells):
    assert column(read, cells).data["x"].tolist() == cells


@pytest.mark.parametrize(
    ("cells", "options", "numbers"),
    [
        (["1,5", "2", "-0,25"], {}, [1.5, 2, -0.25]),
        (["1.234,5", "1 000", "7"], {}, [1234.5, 1000, 7]),
        (["1,234.5", "12,34,567", "1'000"], {}, [1234.5, 1234567, 1000]),
        (["1.234", "0.125"], {}, [1.234, 0.125]),
        (["1.234", "980"], {"decimal": ","}, [1234, 980]),
        (["1.234", "980"], {"decimal": "."}, [1.234, 980]),
        (["(1.5)", "2.5-", "−3", "４", "1e3"], {}, [-1.5, -2.5, -3, 4, 1000]),
        (["1", "NA", "?", "#DIV/0!", "", "2"], {}, [1, *[np.nan] * 4, 2]),
        (["1", "-999.0", "none given", "2"], {"missing": ["-999", "none given"]}, [1, np.nan, np.nan, 2]),
        (["10%", "12.5 %"], {}, [10, 12.5]),
        (["007", "012"], {"types": {"x": "count"}}, [7, 12]),
        ([f"${n},000.50" for n in range(1, 20)], {}, [1000 * n + 0.5 for n in range(1, 20)]),
    ],
)
def test_numbers_as_people_write_them(read, cells, options, numbers):
    np.testing.assert_array_equal(column(read, cells, **options).data["x"], numbers)


def test_the_quick_and_the_careful_way_agree(read):
    for cells in (["0.1", "", "-2.50", "1e-7", "1.234"], ["63.0", "7"], ["1.5", "007"], ["1.5", "1-2"]):
        careful = column(read, cells, missing="unused")
        pd.testing.assert_frame_equal(column(read, cells).data, careful.data, check_exact=True)


def test_one_column_settles_the_decimal_mark_of_another(read):
    table = read("pay;rate\n45.000;0,5\n980;1,25\n")
    assert table.data["pay"].tolist() == [45_000, 980]
    assert "thousands mark" in table.notes[0]


AMOUNTS = "sex,pay\n" + "".join(f"{'FM'[n % 2]},{n}.5\n" for n in range(30))


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("sex;pay\nF;980\nM;1.234\n", {}, r"'1.234' \(line 3, column 'pay'\).*--decimal"),
        (AMOUNTS, {"decimal": ","}, "line 2.*does not fit --decimal"),
        (AMOUNTS + "F,about 7\n", {}, "'about 7' .line 32.*--missing.*--type pay=nominal"),
        (AMOUNTS + "F,7 kg\nM,8 lb\n", {}, "'7 kg' .line 32"),
        (AMOUNTS + 'F,"7,5"\n', {}, "'7,5' .line 32.*another decimal mark"),
        (AMOUNTS + "F,7,5\nM,3\n", {}, "Line 32 has 3 cells.*--skip-ragged"),
        (AMOUNTS + "F", {}, "Line 32 has 1 cells"),
        (AMOUNTS + 'F,"7\nM,3\n', {"separator": ","}, "quote on line 32 is never closed"),
        ("F,30\nM,41\nF,52\n", {}, "no header.*--names"),
        ("F,30\nM,41\nF,52\n", {"expect": "F"}, "no header"),
        ("F,30\nM,41\nF,52\n", {"names": ["sex"]}, "2 columns, but --names gives 1"),
        ("who,what\nsex,age\nF,30\nM,41\nF,52\n", {}, "Lines 1, 2 could each be the header.*--header-line"),
        ("sex,sex\nF,1\nM,2\nF,3\n", {"expect": "sex"}, "Two different columns are named 'sex'"),
        ("sex,age\n", {}, "a header and no rows"),
        ("", {}, "It is empty"),
        ("пол,лет\nМужчина,30\nЖенщина,41\n".encode("cp1251") * 20, {}, "--encoding"),
        (AMOUNTS, {"drop": "pai"}, "Did you mean 'pay'"),
        (AMOUNTS, {"types": {"pay": "number"}}, "cannot have the type 'number'"),
        (AMOUNTS, {"counts": "pay"}, "whole counts"),
        (AMOUNTS, {"name": "people.csv.gz"}, "cannot be unpacked"),
        (AMOUNTS, {"name": "people.xlsx"}, "not a workbook"),
        (AMOUNTS, {"name": "people.parquet"}, "not a Parquet file"),
        (AMOUNTS, {"name": "people.arff"}, "not valid ARFF"),
    ],
    ids=lambda value: repr(value)[-30:],
)
def test_an_unclear_or_broken_file_gets_its_cause_and_cure(read, text, options, message):
    with pytest.raises(DataError, match=message):
        read(text, **options)


def test_the_cures_work(read):
    assert read(AMOUNTS + "F,7,5\n", skip_ragged=True).set_aside == {"has the wrong number of cells": [32]}
    assert read(AMOUNTS + "F,about 7\n", types={"PAY": "nominal"}).types == {"pay": "nominal"}
    assert read(AMOUNTS + "F,about 7\n", drop="pay").data.shape == (31, 1)
    for option in ({"header_line": 2}, {"expect": "SEX"}):
        assert list(read("who,what\nsex,age\nF,30\nM,41\nF,52\n", **option).data) == ["sex", "age"]
    assert read("пол,лет\nЖ,30\nМ,41\n".encode("cp1251"), encoding="cp1251").data["пол"].tolist() == [
        "Ж",
        "М",
    ]
    assert read(AMOUNTS, names=["a", "b"]).data.shape == (30, 2)


def test_the_named_columns_choose_the_sheet_or_the_user_does(tmp_path):
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        pd.DataFrame({"code": ["F", "M"], "label": ["female", "male"]}).to_excel(book, sheet_name="codes")
        pd.DataFrame({"sex": ["F", "M"], "rate": [1.234, 2.345]}).to_excel(book, sheet_name="people")
    with pytest.raises(DataError, match=r"'codes', 'people'.*--sheet"):
        cf.read_table(tmp_path / "book.xlsx")
    for option in ({"expect": "sex"}, {"sheet": "people", "decimal": ","}):
        assert cf.read_table(tmp_path / "book.xlsx", **option).data["rate"].tolist() == [1.234, 2.345]


def test_a_zip_of_several_files_needs_a_choice(tmp_path):
    with zipfile.ZipFile(tmp_path / "all.zip", "w") as archive:
        archive.writestr("pay.csv", AMOUNTS)
        archive.writestr("readme.txt", "Hello")
    with pytest.raises(DataError, match="--sheet"):
        cf.read_table(tmp_path / "all.zip")
    assert len(cf.read_table(tmp_path / "all.zip", sheet="pay.csv").data) == 30


def test_stated_types_survive(read, tmp_path):
    arff = "@relation r\n@attribute cp {1,2,3}\n@attribute day date\n@data\n1,2020-01-02\n3,?\n2,?\n"
    assert read(arff, name="r.arff").to_dict()["types"] == {"cp": "nominal", "day": "date"}
    level = pd.Categorical(
        ["low", "High", "high", "high", "mid"], ["low", "mid", "High", "high"], ordered=True
    )
    pd.DataFrame({"level": level, "code": list("12345")}).to_parquet(tmp_path / "t.parquet")
    data = cf.read_table(tmp_path / "t.parquet").data
    assert (list(data["level"].cat.categories), data["level"].cat.ordered) == (["low", "mid", "high"], True)
    assert data["code"].tolist() == list("12345")


def test_wide_tables_and_hundreds_of_codes(read):
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.integers(0, 90, (2000, 149))).add_prefix("x")
    data["job"] = [f"J{code}" for code in rng.integers(0, 600, 2000)]
    table = read(data.to_csv(index=False))
    pd.testing.assert_frame_equal(table.data, data)
    assert table.to_dict()["types"]["job"] == "nominal"


def test_limits(read, monkeypatch):
    with pytest.raises(DataError, match="2,001 columns, and the limit is 2,000"):
        read(",".join(["x"] * 2001), separator=",")
    with pytest.raises(DataError, match="limit is 200,000,000 cells"):
        read("sex,n\nF,1000000000000\nM,2\n", counts="n")
    monkeypatch.setattr(limits, "MOST_TEXT_BYTES", 10_000)
    with pytest.raises(DataError, match="more than the limit"):
        read(gzip.compress(AMOUNTS.encode() * 100), name="big.csv.gz")
    with pytest.raises(DataError, match="101 groups"):
        limits.check_groups("town", 101)


@pytest.mark.parametrize(
    ("file", "columns", "shape", "missing"),
    [
        ("adult/adult.data.gz", 15, (32_561, 15), 4262),
        ("adult/adult.test.gz", 15, (16_281, 15), 2203),
        ("german/german.data", 21, (1000, 21), 0),
        ("heart/processed.cleveland.data", 14, (303, 14), 6),
        ("bank/bank.csv.gz", 0, (4521, 17), 0),
        ("bank/bank-full.csv.gz", 0, (45_211, 17), 0),
        ("law_school/law_data.csv.gz", 0, (21_791, 8), 0),
        ("student/student-mat.csv", 0, (395, 33), 0),
        ("student/student-por.csv", 0, (649, 33), 0),
        ("ricci/ricci.csv", 0, (118, 5), 0),
        ("sachs/sachs.2005.continuous.txt.gz", 0, (7466, 11), 0),
    ],
)
def test_published_files(shared_data, file, columns, shape, missing):
    table = cf.read_table(shared_data / file, names=[f"c{n}" for n in range(columns)])
    assert (table.data.shape, table.data.isna().sum().sum(), table.set_aside) == (shape, missing, {})


def test_published_figures(shared_data):
    berkeley = cf.read_table(shared_data / "berkeley/berkeley.csv", counts="Freq").data
    admitted = (berkeley["Admit"] == "Admitted").groupby(berkeley["Gender"])
    assert (admitted.sum().tolist(), admitted.size().tolist()) == ([557, 1198], [1835, 2691])
    compas = cf.read_table(shared_data / "compas/compas-scores-two-years.csv.gz").data
    assert (compas.shape, compas["days_b_screening_arrest"].between(-30, 30).sum()) == ((7214, 30), 6172)
    ricci = cf.read_table(shared_data / "ricci/ricci.csv").data
    np.testing.assert_allclose(ricci["Combine"], 0.6 * ricci["Written"] + 0.4 * ricci["Oral"])


@pytest.mark.parametrize("line", [",-,-", "---,-----,---"])
def test_dashes_under_the_header_are_no_person(tmp_path, line):
    (tmp_path / "t.csv").write_text(f"sex,hours,pay\n{line}\nF,40,10\nM,38,12\nF,20,7\n")
    table = cf.read_table(tmp_path / "t.csv")
    assert table.data["hours"].tolist() == [40, 38, 20] and table.rows_read == 4


def test_windows_text_that_is_mostly_signs(read):
    table = read("age;pay\n18–24;12\xa0€\n25–34;3\xa0€\n".encode("cp1252"))
    assert table.data.to_dict("list") == {"age": ["18–24", "25–34"], "pay": [12, 3]}
