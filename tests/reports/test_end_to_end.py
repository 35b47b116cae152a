import json

import skill_eval
from tests.support import play, skill_md, write


def test_exports_from_a_real_run_do_not_disturb_the_next_one(here, serve):
    serve(play("Hello there"))
    evals = {"evals": [{"id": 1, "prompt": "Greet me", "assertions": ["Says Hello", "Says goodbye"]}]}
    write(here, {"guide/SKILL.md": skill_md(), "guide/evals/evals.json": json.dumps(evals)})

    skill_eval.run("guide", export="report,evals-results")
    again = skill_eval.run("guide", export="report,evals-results")

    assert (again.totals.cases_found, again.totals.reused) == (1, 2)
    assert "Says goodbye" in (here / "guide/evals/REPORT.md").read_text("utf-8")
    for variant in ("with-skill", "without-skill"):
        folder = here / "guide/evals/results" / variant
        assert sorted(path.name for path in folder.iterdir()) == ["eval-1-grading.json", "eval-1.md"]
        verdicts = json.loads((folder / "eval-1-grading.json").read_bytes())["assertion_results"]
        assert [each["result"] for each in verdicts] == ["PASS", "FAIL"]
