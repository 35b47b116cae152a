import io

from PIL import Image

from skill_eval.judge.grading import grade_criteria, group_criteria
from skill_eval.judge.judge_input import JudgeInput
from skill_eval.models.assertion import Criterion
from tests.judge.support import Hearing
from tests.support.context import added, make_context


def test_an_input_that_went_through_json_is_graded_as_the_trial_was():
    Image.new("RGB", (8, 8)).save(picture := io.BytesIO(), "PNG")
    context = make_context(changes=[added("a.png", picture.getvalue()), added("b.docx", b"PK\3\4\0")])
    criteria = [Criterion(id="c1", text="It is black"), Criterion(id="c2", text="b.docx is signed")]
    hearing = Hearing(context, *criteria)
    (group,) = group_criteria(criteria, context)
    stored = JudgeInput.model_validate_json(group.judge_input.model_dump_json())

    assert stored == group.judge_input
    assert grade_criteria(criteria, stored, hearing, "default-model", lambda usage: None) == hearing.grades
    assert hearing.questions[0].content == hearing.questions[1].content
    assert hearing.attachments and hearing.grades[1].error
