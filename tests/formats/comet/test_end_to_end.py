import pytest

import skill_eval
from skill_eval.errors import InputError
from skill_eval.testing import Say, Use, answer
from tests.formats.comet.support import MANIFEST_HEAD, SUITE, TASK
from tests.support import bash, load_skill, play, skill_md, write

DOCKERFILE = {"bench/tasks/greet/environment/Dockerfile": "FROM localhost/base\nENV GREETING=hello"}
ON_THIS_MACHINE = {"container": "off", "sandbox": "off", "allowed_tools": "Bash"}


def run(path, **settings):
    return skill_eval.run(path, retry_delay=0, **settings)


def outcomes(results):
    return {trial.variant: trial.status for trial in results.suites[0].cases[0].trials}


def writes(text, path="greeting.txt"):
    return Use("Write", {"file_path": path, "content": text})


def if_guided(guided, unguided):
    return lambda request: (guided if "guide" in request.skills else unguided)(request)


def test_agent_and_script_run_in_the_image_and_the_control_does_not_gate(here, serve, podman):
    write(here, SUITE | DOCKERFILE)
    in_the_image = bash("cat validation/check.py || echo $GREETING > greeting.txt")
    serve(
        if_guided(
            play(load_skill(), in_the_image, "Done."), play(writes("bye", "/workspace/greeting.txt"), "Done.")
        )
    )

    results = run("bench", container="podman", no_cache=True)

    assert (results.status, outcomes(results)) == ("passed", {"CONTROL": "failed", "GUIDED": "passed"})
    control = results.suites[0].cases[0].trials[0]
    assert "Missing: greets" in control.assertions[0].reason
    assert not podman("ps", "--all", "--quiet")


def test_a_wrong_result_in_the_image_fails_and_a_broken_image_is_inconclusive(here, serve, podman):
    write(here, SUITE | DOCKERFILE)
    serve(play(writes("bye"), "Done."))
    assert run("bench", container="podman", treatment="GUIDED").status == "failed"

    write(here, dict.fromkeys(DOCKERFILE, "FROM localhost/base\nCOPY missing /"))
    results = run("bench", container="podman", treatment="GUIDED")
    assert (results.status, outcomes(results)) == ("inconclusive", {"GUIDED": "error"})


def test_with_no_engine_nothing_is_spent(here, serve, monkeypatch):
    write(here, SUITE | DOCKERFILE)
    model = serve(play("Done."))
    monkeypatch.setenv("PATH", str(here))
    with pytest.raises(InputError, match="--container off"):
        run("bench")
    assert not model.requests


def test_without_a_container_a_run_id_is_reused_and_an_edited_script_is_not(here, serve):
    write(here, SUITE | DOCKERFILE | {"bench/tasks/greet/instruction.md": "Greet {run_id}."})
    serve(play(bash("cat notes.txt > greeting.txt"), "Done."))
    settings = {"treatment": "GUIDED", **ON_THIS_MACHINE}
    assert run("bench", **settings).status == "passed"
    assert run("bench", **settings).suites[0].cases[0].trials[0].reused

    write(here, {"bench/tasks/greet/validation/check.py": """print('{"failed": ["stricter"]}')"""})
    assert run("bench", **settings).status == "failed"


def test_the_simulated_user_answers_questions_and_urges_the_agent_on(here, serve, monkeypatch):
    task = TASK + '[interaction]\nmode = "auto_user"\ncontinue_prompt = "Go on."'
    write(here, SUITE | {"bench/tasks/greet/task.toml": task, "person.md": "You are terse."})
    monkeypatch.setenv("BENCH_SIMULATOR_PROMPT_FILE", "person.md")
    heard = []

    def script(request):
        if request.schema:
            return answer(
                task_complete=False, reply="hello" if "You are terse." in str(request.body) else "no"
            )
        heard[:] = request.said
        last = play(writes(request.said[1][-5:]), "The workflow is complete.") if len(heard) > 2 else None
        return last(request) if last else Say(["Which word?", "Planned."][len(heard) - 1])

    serve(script)
    assert run("bench", treatment="GUIDED", no_cache=True, **ON_THIS_MACHINE).status == "passed"
    assert len(heard) == 3
    assert heard[2].endswith("Go on.")


@pytest.mark.parametrize(
    ("steps", "status"), [((load_skill(),), "passed"), ((bash("rm -rf nothing"),), "failed")]
)
def test_a_manifests_quality_gate_holds_the_scorecard_of_a_passing_task(here, serve, steps, status):
    evaluation = (
        "evaluation: {requiredSkills: [guide], qualityGates: {minWeightedScore: 0.8, minPassAt1: 0.6}}"
    )
    write(here, {"guide/SKILL.md": skill_md(), "guide/comet/eval.yaml": MANIFEST_HEAD + evaluation})
    serve(play(*steps, writes("# Skill Smoke Result\nUsed it.\n- a\n- b\n- c\n", "result.md"), "Done."))

    results = run("guide", no_cache=True, **ON_THIS_MACHINE)

    assert (results.status, outcomes(results)) == (status, {"DYNAMIC_SKILL": "passed"})


def test_the_judges_opinion_is_shown_and_does_not_gate(here, serve):
    write(here, SUITE | {"bench/tasks/greet/task.toml": TASK + '[evaluation]\nrubric_criteria = ["Is kind"]'})
    verdict = {"id": "c1", "evidence": "", "reason": "It is curt.", "passed": False, "score": 0.2}
    serve(play(writes("hello"), "Done.", judge=lambda request: answer(verdicts=[verdict])))

    results = run("bench", treatment="GUIDED", no_cache=True, **ON_THIS_MACHINE)

    opinion = results.suites[0].cases[0].trials[0].assertions[1]
    assert (results.status, opinion.passed, opinion.score) == ("passed", False, 0.2)
