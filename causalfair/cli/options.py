"""Arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

Data = Annotated[
    str,
    Argument(
        metavar="DATA",
        help="A CSV, TSV, Excel, ARFF or Parquet file or folder, or an example (see `causalfair datasets`).",
        show_default=False,
    ),
]
Seed = Annotated[int, Option("--seed", metavar="N", min=0, help="The same seed gives the same result.")]
Jobs = Annotated[int | None, Option("--jobs", metavar="N", help="Threads to use; -1 for all cores.")]
Out = Annotated[Path | None, Option("--out", metavar="DIR", help="The folder to write the results to.")]
OutTable = Annotated[
    Path | None, Option("--out", metavar="FILE", help="The table to write: .csv, .tsv, .xlsx or .parquet.")
]
Scheduler = Annotated[
    str | None,
    Option("--scheduler", metavar="ADDRESS", help="Read and score the rows on this Dask cluster."),
]

# The roles of columns and values. A command gets them through `inputs.reads_data`.
Protected = Annotated[
    list[str] | None, Option("--protected", metavar="COL", help="A protected attribute. Repeat for several.")
]
Target = Annotated[str | None, Option("--target", metavar="COL", help="The column with the real outcome.")]
Favorable = Annotated[
    str | None, Option("--favorable", metavar="V", help="The value of the target that is good for a person.")
]
Reference = Annotated[
    str | None, Option("--reference", metavar="V", help="The group to compare with. Default: the largest.")
]
Confounders = Annotated[
    list[str] | None,
    Option("--confounders", metavar="A,B", help="Columns that the attribute cannot change; '' for none."),
]
Graph = Annotated[Path | None, Option("--graph", metavar="FILE", help="A file with the causal graph.")]
Tier = Annotated[
    list[str] | None,
    Option("--tier", metavar="A,B", help="Columns that no later tier causes. Repeat, earliest first."),
]

# What shapes an audit.
Allowed = Annotated[
    list[str] | None, Option("--allowed", metavar="A,B", help="Mediators whose influence is accepted.")
]
Cuts = Annotated[
    list[str] | None,
    Option("--cuts", metavar="[COL=]X,Y", help="A numeric attribute's cut points. Default: its median."),
]
Compare = Annotated[
    list[str] | None,
    Option("--compare", metavar="[COL=]X,Y", help="Two values of a numeric attribute to compare."),
]
Threshold = Annotated[
    float | None,
    Option("--threshold", metavar="X", help="The least favourable score. Default: the model's own, or 0.5."),
]
Draws = Annotated[int | None, Option("--draws", metavar="N", min=1, help="Twins for each person.")]
MaxRows = Annotated[
    int | None,
    Option("--max-rows", metavar="N", min=20, help="Score only a random sample of this many people."),
]
Scores = Annotated[
    Path | None,
    Option("--scores", metavar="FILE", help="In place of --model: the rows of --write-rows, scored."),
]
ScoreColumn = Annotated[
    str | None, Option("--score-column", metavar="COL", help="The column of that file. Default: score.")
]

# How to read DATA. Every command that uses `inputs.reads_data` has them all.
Types = Annotated[
    list[str] | None,
    Option(
        "--type",
        metavar="COL=KIND",
        help="A column's type: continuous, count, ordered, binary, nominal, identifier, text or date.",
    ),
]
Drop = Annotated[list[str] | None, Option("--drop", metavar="A,B", help="Columns to leave out.")]
Names = Annotated[
    str | None, Option("--names", metavar="A,B,...", help="The column names of a file that has no header.")
]
HeaderLine = Annotated[
    int | None, Option("--header-line", metavar="N", min=1, help="The line that holds the column names.")
]
Separator = Annotated[
    str | None, Option("--separator", metavar="C", help="The character between cells, 'tab' or 'space'.")
]
Decimal = Annotated[str | None, Option("--decimal", metavar="C", help="The decimal mark: '.' or ','.")]
Encoding = Annotated[
    str | None,
    Option("--encoding", metavar="NAME", help="The encoding, if not UTF-8, UTF-16 or Windows-1252."),
]
Sheet = Annotated[
    str | None,
    Option("--sheet", metavar="NAME", help="The sheet of a workbook, or the file in a zip archive."),
]
Missing = Annotated[
    list[str] | None,
    Option("--missing", metavar="TEXT", help="A text that means missing, besides ?. Repeat for several."),
]
Verbatim = Annotated[
    list[str] | None, Option("--verbatim", metavar="A,B", help="Columns to keep as text, exactly as typed.")
]
Counts = Annotated[
    str | None,
    Option("--counts", metavar="COL", help="The column that counts the people that a row stands for."),
]
SkipRagged = Annotated[
    bool, Option("--skip-ragged", help="Set aside lines with the wrong number of cells, and go on.")
]
