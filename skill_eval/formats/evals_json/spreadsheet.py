"""Reads a table of prompts, such as `prompts.csv`, as a list of cases with a field for each column."""

import csv
import io
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from skill_eval.formats.evals_json.spellings import GRADED, LOOSE_PROMPT, case_field
from skill_eval.loading.documents import read_document
from skill_eval.models.document import Document, Node, put

_DELIMITERS = ",;\t|"
_ROWS_ABOVE_HEADER = 20
"""A spreadsheet may start with `sep=;`, a title or empty rows."""
_OUTCOMES = (*GRADED, "expect_skill", "expected_skill", "trigger")
_TRUE = (
    "wahr",
    "vrai",
    "verdadero",
    "vero",
    "verdadeiro",
    "waar",
    "sant",
    "sand",
    "sann",
    "tosi",
    "prawda",
    "истина",
)
_FALSE = ("falsch", "faux", "falso", "onwaar", "falskt", "falsk", "usann", "epätosi", "fałsz", "ложь")
_TRANSLATED = dict.fromkeys(_TRUE, "true") | dict.fromkeys(_FALSE, "false")
"""A spreadsheet saves TRUE and FALSE in its own language."""
_QUOTING = 'Put a cell that holds a separator or a quote in quotes, and double each " inside it.'


def read_table(path: Path) -> Node:
    """Raises `InputError` for a file that cannot be read. One that is no table of cases gives an empty list."""
    document = read_document(path)
    found = _find_header(document)
    if found is None:
        return Node([], document, 1)
    delimiter, header_line, header = found
    # Titles are left out unparsed, since a stray quote in one harms no case.
    rows = _read_rows(document, delimiter, header_line)
    cases = []
    for line, cells in rows:
        is_comment = bool(cells) and cells[0].startswith("#") and not any(cells[1:])
        if any(cells) and not is_comment and cells != header:
            cases.append(_read_case(document, line, header, cells))
    return Node(cases, document, header_line)


def _find_header(document: Document) -> tuple[str, int, list[str]] | None:
    """The first row that names a prompt and what is expected of it, with its delimiter and line."""
    for number, line in enumerate(islice(io.StringIO(document.text), _ROWS_ABOVE_HEADER), 1):
        for delimiter in _DELIMITERS:
            try:
                cells = [
                    cell.strip()
                    for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
                ]
            except csv.Error:
                continue
            fields = set(map(case_field, cells))
            has_prompt = "prompt" in fields or any(map(LOOSE_PROMPT.fullmatch, fields))
            if has_prompt and not fields.isdisjoint(_OUTCOMES):
                return delimiter, number, cells
    return None


def _read_rows(document: Document, delimiter: str, header_line: int) -> Iterator[tuple[int, list[str]]]:
    """Each row below the header, with the line that it starts on."""
    lines = islice(io.StringIO(document.text.rstrip("\x1a \n")), header_line, None)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    line = header_line + 1
    try:
        for cells in reader:
            yield line, [cell.strip() for cell in cells]
            line = header_line + reader.line_num + 1
    except csv.Error as error:
        raise document.error(line, f"this row cannot be read: {error}. {_QUOTING}") from None


def _read_case(document: Document, line: int, header: list[str], cells: list[str]) -> Node:
    fields: dict[str, Node] = {}
    for index, cell in enumerate(cells):
        name = header[index] if index < len(header) else ""
        is_row_number = index == 0 and cell.isdecimal()
        if not cell or (is_row_number and not name):
            continue
        if not name:
            cause = f'"{cell[:40]}" is in a column that has no name.'
            raise document.error(
                line, f"{cause} Name the column, or quote the cell before it if they are one text."
            )
        word = cell.lower()
        if case_field(name) in ("expect_skill", "trigger"):
            word = _TRANSLATED.get(word, word)
        is_flag = word in ("true", "false") and case_field(name) != "prompt"
        put(fields, name, line, Node(word if is_flag else cell, document, line, bare=is_flag))
    return Node(fields, document, line)
