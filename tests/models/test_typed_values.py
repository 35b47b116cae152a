import pytest

from skill_eval.models import fields as values


def test_values_as_people_type_them():
    assert {values.parse_share(text) for text in ("0.75", 75, "75%", " 75 %")} == {0.75}
    assert {values.parse_duration(text) for text in (90, "90", "1m30s", "1.5 min")} == {90}
    assert values.split_tool_rules("Read, Bash(a, b c:*) Edit") == ("Read", "Bash(a, b c:*)", "Edit")
    for parse, text in (
        (values.parse_share, "nan"),
        (values.parse_duration, "0"),
        (values.parse_points, "0.2"),
    ):
        with pytest.raises(ValueError, match="Write"):
            parse(text)
