"""Graders mask before they cut, and a compressed file carries no secret into the store or to the judge."""

import gzip
import io
import json
import zipfile
from dataclasses import replace

import docx
import pytest
from pypdf import PdfWriter

from skill_eval.checks.grading import run_checks
from skill_eval.checks.json import JsonSchema
from skill_eval.checks.output import OutputMatches, OutputNotContains, OutputSet
from skill_eval.checks.tools import ToolPattern, ToolUsed
from skill_eval.system.redaction import MASK, Redactor
from skill_eval.system.secret_files import withhold_secrets
from skill_eval.system.text import shorten
from tests.judge.support import Hearing
from tests.judge.test_attachments import pdf, saved, word
from tests.support.context import added, call, make_context

# Too short for a fragment of it to be recognised once it has been cut.
SECRET = "Zq7Xw2Jv9K"
REDACTOR = Redactor([SECRET])


def holds_a_part(text):
    return SECRET[:2] in text or SECRET[-2:] in text


def knowing(record):
    return replace(record, redactor=REDACTOR)


def test_shortening_leaves_no_part_of_a_secret_at_any_place():
    for place in range(100):
        assert not holds_a_part(shorten("." * place + SECRET + "." * (100 - place), 40, REDACTOR))


@pytest.mark.parametrize(
    "check",
    [
        OutputNotContains(texts=("oops",)),
        OutputMatches(pattern="oops"),
        OutputSet(pattern="oops", equals=()),
        JsonSchema(json_schema={"type": "object"}),
        ToolUsed(tool=ToolPattern(rule="Bash")),
    ],
)
def test_a_check_quotes_no_part_of_a_secret_at_any_place(check):
    for gap in range(60, 110):
        text = f"{SECRET}{'.' * gap}oops{'.' * gap}{SECRET}{'.' * 90}"
        record = make_context(json.dumps(text), calls=[call("Bash", command=text)])
        (grade,) = run_checks([check], knowing(record))
        assert not holds_a_part(grade.reason + grade.evidence)


def test_a_check_is_decided_on_what_really_happened():
    (grade,) = run_checks([OutputMatches(pattern=r"Z\w{9}")], knowing(make_context(SECRET)))
    assert (grade.passed, grade.evidence) == (True, MASK)


def zipped(content):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("inner", content)
    return buffer.getvalue()


def word_in_two_runs(text):
    document = docx.Document()
    document.add_paragraph(text[:-5]).add_run(text[-5:])
    return saved(document.save)


def compressed_pdf(text):
    writer = PdfWriter(clone_from=io.BytesIO(pdf(text)))
    writer.pages[0].compress_content_streams()
    return saved(writer.write)


DOCUMENTS = [("a.docx", word), ("a.docx", word_in_two_runs), ("a.pdf", compressed_pdf)]
ARCHIVES = [("a.zip", zipped), ("a.zip", lambda text: zipped(gzip.compress(text.encode("utf-16"))))]


@pytest.mark.parametrize(("path", "pack"), DOCUMENTS + ARCHIVES)
def test_a_compressed_file_without_a_secret_is_stored_as_it_is(path, pack):
    content = pack("key: none")
    assert withhold_secrets(path, content, REDACTOR.data) == content


@pytest.mark.parametrize(("path", "pack"), ARCHIVES)
def test_an_archive_with_a_secret_is_not_stored(path, pack):
    stored = withhold_secrets(path, pack(f"key: {SECRET}"), REDACTOR.data)
    assert "it held a secret" in Hearing(make_context(changes=[added(path, stored)])).notes[0]


@pytest.mark.parametrize(("path", "pack"), DOCUMENTS)
def test_a_document_with_a_secret_is_stored_as_its_masked_text(path, pack):
    stored = withhold_secrets(path, pack(f"key: {SECRET}"), REDACTOR.data)
    assert f"key: {MASK}" in Hearing(make_context(changes=[added(path, stored)])).text


@pytest.mark.parametrize(("path", "pack"), DOCUMENTS)
def test_the_judge_gets_no_secret_from_a_document_that_was_stored_whole(path, pack):
    hearing = Hearing(knowing(make_context(changes=[added(path, pack(f"key: {SECRET}"))])))
    assert f"key: {MASK}" in hearing.text
    assert hearing.attachments == []
