"""Tables of start, end and label: CSV, TSV and Audacity's label files."""

import csv
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from math import isclose
from pathlib import Path

from spkseg.errors import SpksegError
from spkseg.io.labels.names import LabelRow, joint_label, tidy_label
from spkseg.io.labels.turn_table import from_cell
from spkseg.io.store.text import Line, read_unicode, write_lines
from spkseg.turns import UNKNOWN, UNSCORED, Span, role_of

COLUMNS = {
    **dict.fromkeys(("recording", "file", "filename", "audio", "uri"), "recording"),
    **dict.fromkeys(("start", "begin", "onset", "tmin"), "start"),
    **dict.fromkeys(("end", "stop", "offset", "tmax"), "end"),
    **{name: name for name in ("duration", "label", "role", "speaker", "corrected")},
}
MARKS = {
    **dict.fromkeys(("yes", "y", "x", "true", "1"), True),
    **dict.fromkeys(("no", "n", "", "false", "0"), False),
}
MAX_TITLE_ROWS = 20
# Empty cells, the frequency range that Audacity puts after a backslash, or a comment.
# A spreadsheet's #REF! or #N/A is no comment: it stands in a row that must not vanish.
_NO_ROW = re.compile(r'[\s,;|"]*|\s*\\.*|\s*#(?![A-Z/0]+[!?]|N/A).*|;;+[^;]*')
_TIME = re.compile(r"[-+]?[.,]?\d[\d.,:]*([eE][-+]?\d+)?")
_SUMMARY = re.compile(
    r"(\D*[\W_]|sub|grand)?(totals?|average)([\W_]\D*)?"
    r"|[\W_]*(sums?|avg|mean|median|overall|summe|gesamt)[\W_]*",
    re.IGNORECASE,
)
_CLOCK = re.compile(r"(?:(\d{1,3}):)?(\d{1,4}):([0-5]\d(?:\.\d*)?)")


class NotLabelsError(SpksegError):
    """The file holds something else altogether."""


def read_label_table(path: Path) -> list[LabelRow]:
    """Without a header the columns are [recording,] start, end, label."""
    lines = [
        Line(path, number, text)
        for number, text in enumerate(read_unicode(path).split("\n"), 1)
        if not _NO_ROW.fullmatch(text)
    ]
    if not lines:
        return []
    first, delimiter, header = _layout(lines)
    if len(set(header) - {""}) < len(list(filter(None, header))):
        raise lines[first].error("two columns have the same meaning; remove one")
    if not {"label", "role", "speaker"} & set(header):
        raise lines[first].error("no column is named label, role or speaker")
    rows = [row for row in _rows(lines[first:], delimiter) if _column_names(row[1]) != header]
    records = [(line, _record(line, cells, header)) for line, cells in rows]
    ending = "end" if "end" in header else "duration"
    # In a file that also has decimal points, 1,234 could be over a thousand.
    has_points = any("." in record["start"] + record[ending] for _, record in records)
    labelled = []
    for line, record in records:
        start, end = (_seconds(line, record[name], name, has_points) for name in ("start", ending))
        if ending == "duration":
            end = round(start + end, 6)
        if "recording" in header and not record["recording"]:
            raise line.error("the recording is missing")
        role, speaker = record.get("role", ""), record.get("speaker", "")
        if "label" in header and "role" not in header:
            role = record["label"] if not speaker or _says_role(record["label"]) else ""
        label = joint_label(line, role, speaker)
        if (is_meant := MARKS.get(mark := record.get("corrected", "yes").lower())) is None:
            raise line.error(f"corrected must be yes or no, not '{mark}'")
        labelled.append(LabelRow(line, record.get("recording", ""), start, end, label, is_meant))
    _refuse_summaries(labelled)
    return labelled


def write_audacity(path: Path, spans: Iterable[Span]) -> None:
    write_lines(path, (f"{span.start:.6f}\t{span.end:.6f}\t{span.label}" for span in spans))


def _says_role(cell: str) -> bool:
    label = tidy_label(cell)
    return bool(cell) and (label in UNSCORED or role_of(label) is not None)


def _refuse_summaries(rows: list[LabelRow]) -> None:
    """A spreadsheet's totals are known by their label or, in the last row, by their times."""
    summaries = [row for row in rows if _SUMMARY.fullmatch(row.label)]
    if len(rows) > 3 and _sums_up(rows[-1], rows[:-1]):
        summaries.append(rows[-1])
    for row in summaries:
        raise row.error("looks like a summary of other rows, not a turn; remove the row")


def _sums_up(last: LabelRow, others: list[LabelRow]) -> bool:
    others = [row for row in others if row.recording == last.recording]
    if len(others) < 3 or last.label in {row.label for row in others} - {UNKNOWN}:
        return False
    starts, ends = [row.start for row in others], [row.end for row in others]
    is_as_long = isclose(last.end - last.start, sum(ends) - sum(starts), rel_tol=1e-3)
    if last.start <= min(starts):
        return is_as_long or last.end >= max(ends)
    return is_as_long and isclose(last.start, sum(starts), rel_tol=1e-3)


def _layout(lines: list[Line]) -> tuple[int, str, list[str]]:
    """The index of the first line after any titles, the delimiter, and the columns' meanings."""
    for index, line in enumerate(islice(lines, MAX_TITLE_ROWS)):
        for delimiter in "\t;,| ":
            cells = next(_rows([line], delimiter), (line, []))[1]
            names = _column_names(cells)
            if "start" in names and {"end", "duration"} & set(names):
                return index, delimiter, names
            for lead in ([], ["recording"]) if len(cells) < 4 else (["recording"], []):
                times = cells[len(lead) : len(lead) + 2]
                if len(times) == 2 and all(map(_TIME.fullmatch, times)):
                    _require_titles(lines[:index], delimiter)
                    return index, delimiter, [*lead, "start", "end", "label"]
    raise NotLabelsError(
        f"{lines[0].place}: not RTTM, a TextGrid or a table with columns start, end and label"
    )


def _require_titles(lines: list[Line], delimiter: str) -> None:
    """A header that is not understood, or a damaged first row, must not pass for a title."""
    for line in lines:
        cells = [cell for cell in line.text.split(delimiter) if cell.strip()]
        if len(cells) > 2 or _TIME.fullmatch(cells[0].strip()):
            raise line.error("expected the columns start, end and label, with times in seconds")


def _rows(lines: list[Line], delimiter: str) -> Iterator[tuple[Line, list[str]]]:
    texts = (f"{line.text.strip() if delimiter == ' ' else line.text}\n" for line in lines)
    # Audacity writes quotation marks as they were typed; only a spreadsheet pairs them.
    is_raw = delimiter == "\t" and any(line.text.count('"') % 2 for line in lines)
    reader = csv.reader(
        texts,
        delimiter=delimiter,
        skipinitialspace=True,
        quoting=csv.QUOTE_NONE if is_raw else csv.QUOTE_MINIMAL,
    )
    first = 0
    try:
        for cells in reader:
            if reader.line_num == len(lines) > 1 and cells[-1].endswith("\n"):
                raise lines[first].error("a quotation mark is never closed")
            yield lines[first], [from_cell(cell.strip()) for cell in cells]
            first = reader.line_num
    except csv.Error as error:
        raise lines[first].error(str(error)) from None


def _column_names(cells: list[str]) -> list[str]:
    """`Start time (s)` is start. Other units are not understood, and so never misread."""
    words = (re.findall(r"[^\W_]+", cell.lower()) for cell in cells)
    filler = {"time", "s", "sec", "secs", "seconds", "id", "name"}
    return [COLUMNS.get("".join(w for w in cell if w not in filler), "") for cell in words]


def _record(line: Line, cells: list[str], header: list[str]) -> dict[str, str]:
    if any(cells[len(header) :]):
        raise line.error(f"expected {len(header)} columns, found {len(cells)}")
    return {name: cells[index] if index < len(cells) else "" for index, name in enumerate(header)}


def _seconds(line: Line, word: str, what: str, has_points: bool) -> float:
    plain = word if has_points else word.replace(",", ".")
    if clock := _CLOCK.fullmatch(plain):
        return round(3600 * int(clock[1] or 0) + 60 * int(clock[2]) + float(clock[3]), 6)
    return line.seconds_from(plain, what)
