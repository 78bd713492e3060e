"""Telling a file's header, titles, units and totals from its people."""

import re
from bisect import bisect
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import filterfalse, islice
from operator import itemgetter

from causalfair.data.bulk import Bulk, Cells
from causalfair.data.cells import may_be_missing
from causalfair.data.grids import TOP_ROWS, Grid, Row, count_named
from causalfair.errors import DataError, listed

_NUMERIC = re.compile(r"\W*\d[\d\W]*(?:[eE][-+]?\d+)?")
_TOTAL = re.compile(r"(?:grand |sub-? ?)?totals?:?|sum:?|summe:?|gesamt:?|average:?|mean:?", re.IGNORECASE)
_NO_UNIT = re.compile(r"[-–—=\s]*")  # also a rule drawn under the header
_SAMPLE_ROWS = 500


@dataclass(frozen=True)
class Layout:
    """A table's column names, its people by line, and the lines below the header that are not people."""

    names: list[str]
    people: dict[int, Row]
    set_aside: dict[str, list[int]]
    notes: list[str]
    bulk: Bulk | None = None

    @property
    def lines(self) -> list[int]:
        return sorted([*self.people, *(self.bulk.lines if self.bulk else ())])

    def cells(self, place: int) -> Cells:
        """Everybody's cell in one column."""
        cells = list(map(itemgetter(place), self.people.values()))
        if self.bulk is None:
            return cells
        above = bisect(list(self.people), self.bulk.first_line)
        return self.bulk.between(cells[:above], place, cells[above:])


class _Profile:
    """What each column usually holds, judged from the first rows."""

    def __init__(self, rows: list[Row]) -> None:
        lengths = Counter(map(len, rows))
        self.width = max(lengths, key=lambda length: (lengths[length] * min(length, 2), length))
        self._rows = [row for row in dict.fromkeys(rows) if len(row) == self.width]
        self._seen: list[Counter[str]] = []
        self._numeric: set[int] = set()
        for place, column in enumerate(zip(*self._rows, strict=True)):
            cells = list(filterfalse(may_be_missing, map(str.strip, column)))
            self._seen.append(Counter(map(str.casefold, cells)))
            if 2 * sum(map(bool, map(_NUMERIC.fullmatch, cells))) >= max(len(cells), 1):
                self._numeric.add(place)

    @cached_property
    def _among_words(self) -> set[str]:
        words = (list(filterfalse(_NUMERIC.fullmatch, _filled(row).values())) for row in self._rows)
        return {cell.casefold() for cells in words if len(cells) > 1 for cell in cells}

    def usual_cells(self, row: Row) -> int:
        """How many cells are a number among numbers, or a word that other rows have in that column."""
        return sum(
            bool(_NUMERIC.fullmatch(cell))
            if place in self._numeric
            else self._seen[place][cell.casefold()] > 1
            for place, cell in _filled(row[: self.width]).items()
        )

    def words_among_numbers(self, row: Row) -> int:
        cells = _filled(row)
        return sum(not _NUMERIC.fullmatch(cells[place]) for place in self._numeric & cells.keys())

    def is_wide(self, row: Row) -> bool:
        """Whether the row spans the table, as a title does not."""
        return len(row) >= self.width - 1 and 2 * sum(bool(cell.strip()) for cell in row) > self.width - 1

    def is_person(self, row: Row) -> bool:
        whole = len(row) >= self.width and self.is_wide(row)
        return whole and self.usual_cells(row) > self.words_among_numbers(row)

    def possible_names(self, row: Row) -> Row:
        """The cells that may be column names: not the values that a person shares with others."""
        if not self.is_person(row):
            return row
        return tuple(
            cell for cell, seen in zip(row, self._seen, strict=False) if seen[cell.strip().casefold()] < 2
        )

    def is_labels(self, row: Row) -> bool:
        """Whether the row holds names or units: words where numbers belong, and nothing that people have."""
        if all(_NO_UNIT.fullmatch(cell) for cell in row):
            return True
        return self.words_among_numbers(row) > 0 and not self.usual_cells(row)

    def is_total(self, row: Row) -> bool:
        """Whether the row has numbers and no word but a leading "Total" or the like."""
        cells = list(_filled(row).values())
        if not cells or not _TOTAL.fullmatch(cells[0]) or not all(map(_NUMERIC.fullmatch, cells[1:])):
            return False
        # "Average" may be a rating, and "Total" a kind of loss: then people have it beside their other words.
        word = cells[0].casefold()
        if self.width - len(self._numeric) < 2:
            return all(seen[word] <= 1 for seen in self._seen)
        return word not in self._among_words


def _filled(cells: Sequence[str]) -> dict[int, str]:
    return {place: cell.strip() for place, cell in enumerate(cells) if not may_be_missing(cell)}


def find_layout(
    grid: Grid,
    expect: Collection[str],
    names: Sequence[str] | None,
    header_line: int | None,
    skip_ragged: bool,
) -> Layout:
    if not grid.rows:
        raise DataError("It is empty. Export it again.")
    profile = _Profile(list(islice(grid.rows.values(), _SAMPLE_ROWS)))
    top = dict(islice(grid.rows.items(), TOP_ROWS))
    header_line = grid.header_line or header_line
    if header_line is not None and header_line not in grid.rows:
        raise DataError(f"Line {header_line} is empty or missing, so it is no header. Correct --header-line.")
    if header_line is None and not names:
        header_line = _find_header(top, profile, expect)
    header: Row
    if header_line is None:
        first = next((line for line, row in top.items() if _may_start(row, profile)), 1)
        above, header = [line for line in top if line < first], ()
    else:
        first = header_line + 1
        above, header = [line for line in top if line < header_line], grid.rows[header_line]
    body = {line: row for line, row in grid.rows.items() if line >= first}
    columns = list(names) if names else _column_names(header, top[above[-1]] if above else (), body, profile)
    if names and not _fits(next(row for row in grid.rows.values() if len(row) == profile.width), len(names)):
        raise DataError(f"It has {profile.width} columns, but --names gives {len(names)}. Name each column.")
    set_aside = _set_aside(body, header, len(columns), profile, skip_ragged)
    if not body:
        raise DataError("It has a header and no rows. Export it again, with a row for each person.")
    notes = [f"Skipped line {listed(above, 5)}, above the table."] if above else []
    if grid.bulk is not None and not _are_people(grid.bulk, body, header, len(columns)):
        raise DataError("Its middle may hold rows that are not people. Read it line by line.")
    return Layout(columns, body, set_aside, notes, grid.bulk)


def _are_people(bulk: Bulk, body: dict[int, Row], header: Row, width: int) -> bool:
    """Whether `_set_aside` would have kept every row of the bulk."""
    firsts = set(bulk.columns[0].unique())
    inside = min(body) < bulk.first_line < max(body) and len(bulk.columns) == width
    return inside and firsts.isdisjoint(header[:1]) and "total" not in "\n".join(firsts).lower()


def _may_start(row: Row, profile: _Profile) -> bool:
    return len(row) >= profile.width and bool(profile.usual_cells(row) or profile.is_wide(row))


def _find_header(top: dict[int, Row], profile: _Profile, expect: Collection[str]) -> int:
    def breadth(line: int) -> int:
        return len({cell.strip() for cell in top[line]} - {""})

    wide = [line for line, row in top.items() if profile.is_wide(row)] or list(top)
    likely = [line for line in wide if count_named(top[line], expect)]
    named = {line: count_named(profile.possible_names(top[line]), expect) for line in likely}
    if any(named.values()):
        return max(named, key=lambda line: (named[line], breadth(line)))
    first_person = next((line for line, row in top.items() if profile.is_person(row)), None)
    if first_person is None:
        return wide[0]
    candidates = [line for line in wide if line < first_person]
    if not candidates:
        raise DataError(
            f"It seems to have no header: line {first_person} starts with {listed(top[first_person], 4)}. "
            f"Name its {profile.width} columns with --names A,B,..., or if that line is the header, "
            f"use --header-line {first_person}."
        )
    best = [line for line in candidates if breadth(line) == max(map(breadth, candidates))]
    if len(best) > 1 and top[best[0]] != top[best[1]] and all(profile.is_labels(top[line]) for line in best):
        raise DataError(f"Lines {listed(best)} could each be the header. Choose one with --header-line.")
    return best[0]


def _column_names(header: Row, above: Row, body: dict[int, Row], profile: _Profile) -> list[str]:
    names = [" ".join(cell.split()) for cell in header]
    if len(above) == len(names) and len(_filled(above)) > 1:
        # A name that spans both rows of a double header is stored in the upper one.
        names = [name or upper.strip() for name, upper in zip(names, above, strict=True)]
    if 1 < len(names) == profile.width - 1:
        sample = [row for row in islice(body.values(), _SAMPLE_ROWS) if len(row) == profile.width]
        if any(row[-1].strip() for row in sample) and len({row[0] for row in sample}) == len(sample):
            return ["", *names]  # R leaves the row names out of the header
    while len(names) > profile.width and not names[-1]:
        names.pop()
    return names


def _fits(row: Row, width: int) -> bool:
    return len(row) == width or (len(row) > width and not "".join(row[width:]).strip())


def _set_aside(
    body: dict[int, Row], header: Row, width: int, profile: _Profile, skip_ragged: bool
) -> dict[str, list[int]]:
    """Take the rows that are not people out of `body`, and list them by reason."""
    set_aside: dict[str, list[int]] = {}

    def remove(line: int, reason: str) -> None:
        set_aside.setdefault(reason, []).append(line)
        del body[line]

    for line in [line for line, row in body.items() if row == header]:
        remove(line, "repeats the header")
    while body and profile.is_labels(body[line := next(iter(body))]):
        remove(line, "names or units, not a person")
    subtotals = {cell for cell in {row[0] for row in body.values()} if "total" in cell.lower()}
    for line in [line for line, row in body.items() if row[0] in subtotals and profile.is_total(row)]:
        remove(line, "a total, not a person")
    while body:
        row = body[line := next(reversed(body))]
        if profile.is_total(row):
            remove(line, "a total, not a person")
        elif width > 2 and sum(bool(cell.strip()) for cell in row) == 1 and not profile.usual_cells(row):
            remove(line, "a note below the table")
        else:
            break
    for line in [line for line, row in body.items() if len(row) != width and not _fits(row, width)]:
        if not skip_ragged:
            raise DataError(
                f"Line {line} has {len(body[line])} cells, and the table has {width} columns. Correct the "
                "line, name the separator with --separator, or set such lines aside with --skip-ragged."
            )
        remove(line, "has the wrong number of cells")
    return set_aside
