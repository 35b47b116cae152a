from pathlib import Path

import pytest

from skill_eval.loading.documents import parse_yaml
from skill_eval.models.diagnostics import Diagnostics
from skill_eval.models.file_fields import Count, ExistingFile
from skill_eval.models.file_model import FileModel
from tests.support import write


class Example(FileModel):
    count: Count | None = None
    file: ExistingFile | None = None


def parse(text, **options):
    log = Diagnostics()
    return Example.parse(parse_yaml(text, Path("a.yaml").absolute()), log, **options), log.problems


@pytest.mark.parametrize("text", ["60000", "6e4", "60000.0", "'60000'"])
def test_a_whole_number_in_any_notation(text):
    assert parse(f"count: {text}") == (Example(count=60000), ())


@pytest.mark.parametrize("text", ["1.5", "-1", "nan", "inf", "1e400", "many", "[1]"])
def test_what_is_no_whole_number_is_reported(text):
    example, [problem] = parse(f"count: {text}")
    assert example.count is None and problem.message.endswith("Write a whole number from 0.")


def test_a_path_starts_from_its_file_or_from_the_base(here):
    write(here, {"x": "", "other/x": ""})
    assert parse("file: x")[0].file == here / "x"
    assert parse("file: x", base=here / "other")[0].file == here / "other/x"
