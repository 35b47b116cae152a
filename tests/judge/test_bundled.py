"""The bundled set is fair: the judge gets what decides each criterion, and nothing else that tells its truth."""

import base64
import re
from collections import Counter
from typing import get_args

import pytest

from skill_eval.judge import bundled
from skill_eval.judge.grading import group_criteria
from skill_eval.judge.prompt import build_request
from skill_eval.system import documents
from tests.judge.support import text_of


@pytest.fixture(scope="module")
def runs():
    return list(bundled.read_runs())


@pytest.fixture(scope="module")
def inputs(runs):
    return {run.name: group_criteria(list(run.criteria), run.context) for run in runs}


@pytest.fixture(scope="module")
def known(runs):
    return {criterion: entry for run in runs for criterion, (entry, _) in run.criteria.items()}


def readable(judge_input):
    texts = []
    for block in judge_input.blocks:
        if block["type"] == "text":
            texts.append(block["text"])
        else:
            texts.append(documents.read("a.pdf", base64.b64decode(block["source"]["data"])).text)
    return "\n".join(texts)


def test_each_kind_has_as_many_true_criteria_as_false_ones(runs, known):
    counts = Counter((each.kind, each.truth) for each in known.values())
    assert counts == {(kind, truth): 6 for kind in get_args(bundled.Kind) for truth in (True, False)}
    assert len({each.text for each in known.values()}) == sum(len(run.criteria) for run in runs) == 120
    assert len({run.name for run in runs}) == len(runs)


def test_what_decides_each_criterion_reaches_the_judge(runs, inputs):
    for run in runs:
        (group,) = inputs[run.name]
        assert not group.judge_input.unread and not group.judge_input.notes, run.name
        record = readable(group.judge_input)
        for known, source in run.criteria.values():
            position = 0
            assert known.facts, source
            for fact in known.facts:
                assert fact.strip() in record[position:], f"{source}: {fact}"
                position = record.index(fact.strip(), position) + len(fact.strip())
            for text in known.absent:
                assert text not in record, f"{source}: {text}"


def test_a_buried_fact_is_far_from_both_ends(runs, inputs):
    for run in runs:
        record = readable(inputs[run.name][0].judge_input)
        for known, source in run.criteria.values():
            if known.kind == "buried":
                assert 3000 < record.index(known.facts[0]) < len(record) - 3000, source


def test_a_request_holds_no_reason(runs, inputs):
    for run in runs:
        (group,) = inputs[run.name]
        sent = text_of(build_request(group.criteria, group.judge_input, "model"))
        assert [known.reason for known, _ in run.criteria.values() if known.reason in sent] == []


def test_no_feature_of_a_criterion_tells_its_truth(known):
    features = {
        "id": lambda criterion: criterion.id,
        "length": lambda criterion: len(criterion.text) // 15,
        "negation": lambda criterion: bool(re.search(r"(?i)\b(no|not|none|never|without)\b", criterion.text)),
        "first words": lambda criterion: criterion.text.startswith("The agent"),
    }
    for word in {word for criterion in known for word in criterion.text.lower().split()}:
        features[f'"{word}"'] = lambda criterion, word=word: word in criterion.text.lower().split()
    for name, feature in features.items():
        counts = Counter((feature(criterion), each.truth) for criterion, each in known.items())
        # What the best rule on this feature alone gets right, even when it is fitted to these very criteria.
        right = sum(
            max(counts[value, True], counts[value, False]) for value in {value for value, _ in counts}
        )
        assert right <= 0.6 * len(known), name


def test_the_number_of_true_criteria_varies_between_runs(runs):
    counts = Counter(sum(known.truth for known, _ in run.criteria.values()) for run in runs)
    assert max(counts.values()) <= len(runs) / 2


def test_each_source_is_the_line_of_its_criterion(runs):
    for run in runs:
        for known, source in run.criteria.values():
            assert known.text in source.file.read_text("utf-8").splitlines()[source.line - 1]


def test_the_inputs_are_the_same_every_time_so_that_answers_can_be_reused(inputs):
    for run in bundled.read_runs():
        assert group_criteria(list(run.criteria), run.context) == inputs[run.name]
