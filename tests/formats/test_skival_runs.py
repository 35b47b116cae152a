import re

import pytest

import skill_eval
from skill_eval.testing import Say, Use, answer
from tests.support import quoting_judge, write

MATRIX = """
    version: 1
    defaults:
      runner: claude-code
      runner_config: {allowed_tools: [Read, Write]}
    compare: {criteria: [Is thorough]}
    ranking:
      weights: {correctness: 0.5, quality: 0.5}
    evals:
      - id: answer
        dir: work
        prompt: Write the answer
        setup:
          before: cp ../seed.txt seed.txt
          reset: rm stale.txt
          after: echo over >> HOOK_LOG
        verify:
          - {type: check, run: 'test -f seed.txt -a ! -e stale.txt -a -z "$STYLE"'}
          - {type: file_contains, path: answer.txt, contains: "42"}
          - {type: check_output, run: ./grade.sh}
          - {type: tool_not_used, tools: [Bash]}
          - {type: judge, criteria: [Says Written]}
        matrix:
          dimensions:
            - name: model
              values:
                - {label: small, model: claude-haiku-4-5}
                - {label: large, model: claude-sonnet-4-6}
            - name: skill
              values:
                - {label: plain}
                - {label: guided, skill: guide.md, env: {STYLE: formal}}
"""

EXEC = """
    version: 1
    defaults: {runner: exec, samples: 2}
    evals:
      - id: shout
        prompt: hello
        verify:
          - type: agent_exits_ok
          - {type: output_contains, values: [HELLO]}
          - {type: tool_not_used, tools: [rm]}
          - {type: command, run: cat said.txt, stdout_contains: hello}
        variants:
          - name: broken
            runner_config: {command: [sh, agent.sh, rm, "3"], events_path: "${SKIVAL_RUN_DIR}/events.jsonl"}
          - name: sound
            runner_config: {command: [sh, agent.sh, ls, "0"], events_path: "${SKIVAL_RUN_DIR}/events.jsonl"}
"""
AGENT = """
    echo "$SKIVAL_PROMPT" > said.txt
    echo '{"type": "tool_use", "name": "'$1'", "input": {}}' > "$SKIVAL_EVENTS_PATH"
    tr a-z A-Z
    exit $2
"""


def script(request):
    """Only the skill knows the answer, and the larger model says more, which the comparing judge rewards."""
    if request.criteria:
        return quoting_judge(request)
    if request.schema:
        outputs = re.findall(r'<output label="(\w)">(.*?)</output>', request.text, re.DOTALL)
        return answer(
            scores=[{"label": a, "rating": 5 if "fully" in b else 2, "reason": ""} for a, b in outputs]
        )
    if request.step:
        return Say("Written fully" if "sonnet" in request.body["model"] else "Written")
    known = "The answer is 42" in str(request.body["system"])
    return Use("Write", {"file_path": "answer.txt", "content": "42" if known else "7"})


def test_a_matrix_with_hooks_is_judged_compared_and_ranked(here, serve):
    model = serve(script)
    files = {"guide.md": "The answer is 42", "grade.sh": "#!/bin/sh\ngrep -q Written", "seed.txt": ""}
    suite_file = MATRIX.replace("HOOK_LOG", str(here / "hooks.log"))
    write(here / "bench", {"suite.yaml": suite_file, "work/stale.txt": "", **files})
    [suite] = skill_eval.run("bench", no_cache=True).suites

    assert (suite.status, suite.subject) == ("passed", "small_guided")
    failed = {
        each.variant: [g.text for g in each.assertions if not g.passed] for each in suite.cases[0].trials
    }
    wrong = ['answer.txt contains "42"']
    assert failed == {"small_plain": wrong, "small_guided": [], "large_plain": wrong, "large_guided": []}
    ranking = [(rank.variant, rank.composite) for rank in suite.ranking]
    assert ranking == [("large_guided", 1), ("small_guided", 0.7), ("large_plain", 0), ("small_plain", 0)]
    offered = {tool["name"] for each in model.requests if not each.schema for tool in each.body["tools"]}
    assert offered == {"Read", "Write"}
    assert (here / "hooks.log").read_text() == "over\n" * 4
    assert [path.name for path in (here / "bench/work").iterdir()] == ["stale.txt"]


@pytest.mark.parametrize(("subject", "status", "passed"), [("sound", "passed", 8), ("broken", "failed", 4)])
def test_the_exec_runner_needs_no_model(here, subject, status, passed):
    write(here / "bench", {"suite.yaml": EXEC, "agent.sh": AGENT})
    [suite] = skill_eval.run("bench", subject=subject, no_cache=True).suites
    assert (suite.status, suite.passed, suite.total) == (status, passed, 8)
