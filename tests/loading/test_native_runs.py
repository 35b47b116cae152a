"""Suites as written, through the real agent CLI and the scripted model."""

import json

import skill_eval
from tests.support import bash, play, skill_md, write


def test_an_eval_gets_its_files_and_a_grader_that_the_agent_cannot_see(here, serve):
    one = {
        "id": 1,
        "prompt": "Sum the sales",
        "files": ["files/sales.csv"],
        "assertions": ["Reads quince", "Mentions medlar"],
        "checks": [{"command": "sh grade.sh"}],
    }
    files = {
        "guide/SKILL.md": skill_md(),
        "guide/evals/evals.json": json.dumps({"evals": [one]}),
        "guide/evals/files/sales.csv": "quince,3\n",
        "guide/evals/grade.sh": 'test -f files/sales.csv && test -z "$(find . -name grade.sh)"',
    }
    write(here, files)
    serve(play(bash("cat files/sales.csv"), "Three in all"))

    (case,) = skill_eval.run("guide", no_cache=True, retry_delay=0).suites[0].cases

    held = {trial.variant: [each.passed for each in trial.assertions] for trial in case.trials}
    assert held == {"with-skill": [True, False, True], "without-skill": [True, False, True]}
