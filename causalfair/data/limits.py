"""The largest tables that causalfair accepts. Anything larger is refused before the slow work starts."""

from causalfair.errors import DataError

MOST_COLUMNS = 2_000
MOST_GROUPS = 100
MOST_CELLS = 200_000_000  # of a file, once read
MOST_TEXT_BYTES = 500_000_000  # of a text or Excel file, unpacked


def check_columns(columns: int) -> None:
    if columns > MOST_COLUMNS:
        raise DataError(
            f"The table has {columns:,} columns, and the limit is {MOST_COLUMNS:,}. "
            "Keep the model's inputs, as they are before one-hot encoding."
        )


def check_cells(rows: int, columns: int) -> None:
    check_columns(columns)
    if rows * columns > MOST_CELLS:
        raise DataError(
            f"The table has {rows:,} rows of {columns:,} columns, and the limit is {MOST_CELLS:,} cells. "
            "Use a random sample of its rows. Only an audit of Parquet or on Dask has no such limit."
        )


def check_bytes(size: int) -> None:
    if size > MOST_TEXT_BYTES:
        raise DataError(
            f"The file holds more than the limit of {MOST_TEXT_BYTES / 1e6:g} MB. "
            "Save it as Parquet, or use a random sample of its rows."
        )


def check_groups(attribute: str, groups: int) -> None:
    if groups > MOST_GROUPS:
        raise DataError(
            f"{attribute!r} has {groups:,} groups, and the limit is {MOST_GROUPS}. Merge the small ones."
        )
