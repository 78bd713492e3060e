"""One small table, saved in all the ways that people save tables."""

import bz2
import gzip
import lzma
import re

import numpy as np
import pandas as pd
import pytest


def make_people(n=240):
    rng = np.random.default_rng(0)
    male = rng.random(n) < 0.6
    pay = np.exp(rng.normal(7 + 0.4 * male, 0.5)).round(2)
    return pd.DataFrame(
        {
            "sex": np.where(male, "Male", "Female"),
            "age": rng.integers(20, 60, n),
            "city": rng.choice(["Zürich", "São Paulo", "None", "NA"], n),
            "branch": rng.choice(["007", "2_1", "150"], n),
            "joined": [f"2021-{month:02}-{day:02}" for month, day in rng.integers(1, 13, (n, 2))],
            "pay": np.where(rng.random(n) < 0.05, np.nan, pay),
            "hired": np.where(np.log(pay) + rng.normal(0, 0.4, n) > 7.2, "yes", "no"),
        }
    )


def text(people, **options):
    return people.to_csv(**{"index": False, "lineterminator": "\n", **options})


def marked(people, thousands, decimal):
    marks = str.maketrans(",.", thousands + decimal)
    return people.assign(
        pay=people["pay"].map(lambda pay: f"{pay:,.2f}".translate(marks), na_action="ignore")
    )


def respelled(people):
    return people.assign(
        sex=[{0: sex.lower(), 1: f" {sex.upper()}"}.get(n % 9, sex) for n, sex in enumerate(people["sex"])]
    )


def arff(people):
    kinds = {"sex": "{Male,Female}", "age": "integer", "joined": "date", "pay": "real", "hired": "{yes,no}"}
    attributes = "".join(f"@attribute {name} {kinds.get(name, 'string')}\n" for name in people)
    rows = text(people, header=False, na_rep="?").replace("São Paulo", "'São Paulo'")
    return f"% a comment\n@relation people\n{attributes}@data\n{rows}"


def titled_workbook(people, path):
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"Read me": ["Confidential"]}).to_excel(book, sheet_name="notes", index=False)
        pd.DataFrame(columns=["Hiring report"]).to_excel(book, sheet_name="people", index=False)
        dated = people.assign(joined=pd.to_datetime(people["joined"]))
        dated.to_excel(book, sheet_name="people", index=False, startrow=3, startcol=1)


CONTENTS = {
    "clean.csv": text,
    "tabs.tsv": lambda p: text(p, sep="\t"),
    "pipes.txt": lambda p: text(p, sep="|"),
    "quoted.CSV": lambda p: text(p, quoting=1),
    "decimal-commas.csv": lambda p: text(p, sep=";", decimal=","),
    "thousands-commas.csv": lambda p: text(marked(p, ",", ".")),
    "thousands-points.csv": lambda p: text(marked(p, ".", ","), sep=";"),
    "thousands-spaces.csv": lambda p: text(marked(p, "\u202f", ","), sep=";"),
    "title.csv": lambda p: "Hiring report, 2024\n\nExported by,payroll\n" + text(p),
    "second-header.csv": lambda p: "Person,,,Job,,,Outcome\n" + text(p),
    "empty-rows.csv": lambda p: text(p).replace("\n", "\n\n,,,,,,\n", 5) + " \n\n",
    "trailing-separator.csv": lambda p: text(p).replace("\n", ",\n"),
    "bom.csv": lambda p: text(p).encode("utf-8-sig"),
    "utf-16.txt": lambda p: text(p, sep="\t", lineterminator="\r\n").encode("utf-16"),
    "windows.csv": lambda p: text(p, lineterminator="\r\n").encode("cp1252"),
    "old-mac.csv": lambda p: text(p, lineterminator="\r"),
    "padded.csv": lambda p: re.sub("[,\n]", r" \g<0> ", text(p)),
    "question-marks.csv": lambda p: text(p, na_rep="?"),
    "pandas-index.csv": lambda p: text(p, index=True),
    "r-row-names.csv": lambda p: text(p, index=True, index_label=False, na_rep="NA"),
    "spellings.csv": lambda p: text(respelled(p)),
    "no-header.data": lambda p: text(p, header=False),
    "packed.csv.gz": lambda p: gzip.compress(text(p).encode()),
    "packed.tsv.bz2": lambda p: bz2.compress(text(p, sep="\t").encode()),
    "packed.csv.xz": lambda p: lzma.compress(text(p).encode()),
    "weka.arff": arff,
}
WRITERS = {
    "packed.csv.zip": lambda p, path: p.to_csv(path, index=False),
    "plain.xlsx": lambda p, path: p.to_excel(path, index=False),
    "titled.xlsx": titled_workbook,
    "spellings.parquet": lambda p, path: respelled(p).to_parquet(path),
}


@pytest.fixture(params=[*CONTENTS, *WRITERS])
def file_form(request, tmp_path):
    """The clean table, a file that holds it, and the reading options that the file needs."""
    people, path = make_people(), tmp_path / request.param
    if request.param in WRITERS:
        WRITERS[request.param](people, path)
    else:
        content = CONTENTS[request.param](people)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    return people, path, {"names": list(people)} if request.param == "no-header.data" else {}
