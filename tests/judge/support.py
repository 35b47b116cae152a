"""A mock model client, so that the judge's request and its reading of replies can be seen."""

import re

from skill_eval.judge.grading import judge_criteria
from skill_eval.models.assertion import Criterion

TAG = re.compile(r'<criterion id="([^"]+)">(.*?)</criterion>', re.DOTALL)


class Hearing:
    """Grades `criteria` at once. `replies` gives fields of the verdict by id; by default each passes."""

    def __init__(self, evidence, *criteria, **replies):
        self.questions, self._replies = [], replies
        criteria = [
            Criterion(id=f"c{n}", text=each) if isinstance(each, str) else each
            for n, each in enumerate(criteria or ["It is right"], 1)
        ]
        judgement = judge_criteria(criteria, evidence, self, "default-model", spend=lambda usage: None)
        self.grades, self.notes = judgement.grades, judgement.notes

    def ask(self, question, spend):
        self.questions.append(question)
        ids = [identifier for identifier, _ in TAG.findall(text_of(question))]
        return question.parse(
            {"verdicts": [verdict(id, **self._replies.get(id, {})) for id in reversed(ids)]}
        )

    @property
    def text(self):
        return text_of(self.questions[0])

    @property
    def attachments(self):
        return [block for block in self.questions[0].content if block["type"] != "text"]


def verdict(id, **fields):
    return {"id": id, "evidence": "", "reason": "Because.", "passed": True, **fields}


def text_of(question):
    return "\n".join(block.get("text", "") for block in question.content)
