"""Label files, written without a run."""

from skill_eval.judge.labels import Label


def make_label(**changes):
    blocks = [{"type": "text", "text": ["The record of the run:", "Use for_each.", ""]}]
    fields = {
        "verdict": "pass",
        "criterion": {"text": "Recommends for_each"},
        "judge": {"verdict": "fail"},
        "attempt": "0123456789abcdef",
        "suite": "tf",
        "case": "one",
        "variant": "with-skill",
        "index": 0,
        "assertion": "c1",
        "judge_input": {"blocks": blocks},
    }
    return Label.model_validate(fields | changes)


def write_label(evals, label, name="one"):
    path = evals / "labels" / f"{name}.label.json"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(label.to_json(), "utf-8")
    return path
