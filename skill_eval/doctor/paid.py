"""The checks that ask a model, through the runner and the judge of any other run."""

from collections.abc import Mapping
from pathlib import Path

from skill_eval import loading, runner
from skill_eval.checks.context import CheckContext
from skill_eval.credentials.chat_server import ChatServer
from skill_eval.doctor.diagnosis import Diagnosis
from skill_eval.errors import InputError, TrialError
from skill_eval.judge import client
from skill_eval.judge.grading import judge_criteria
from skill_eval.models.assertion import Criterion
from skill_eval.models.transcript import Message, Transcript, Usage
from skill_eval.models.trial import Attempt
from skill_eval.models.trial_config import TrialConfig
from skill_eval.runner.store import Store
from skill_eval.settings import Settings
from skill_eval.system.scratch import scratch_folder

JUDGE_TOKENS = {"input_tokens": 2_000, "output_tokens": 300}
"""About what `try_judge` uses."""

_PROMPT = "Reply with the one word: ready"
_SKILL = "---\nname: setup-check\ndescription: Checks that skills load.\n---\nUse no tools, and be brief.\n"
# Any answer will do: this tests the set-up, not the model.
_CASE = f"prompt: '{_PROMPT}'\nactivation: forced\nchecks:\n  - output_matches: '\\S'\n"


def try_trial(settings: Settings, environ: Mapping[str, str]) -> Diagnosis:
    with scratch_folder() as scratch:
        skill = scratch / "setup-check"
        (skill / "evals").mkdir(parents=True)
        (skill / "SKILL.md").write_text(_SKILL, encoding="utf-8")
        (skill / "evals" / "answer.yaml").write_text(_CASE, encoding="utf-8")
        own = Settings(out=scratch / "out", cache_dir=scratch / "cache", no_cache=True, max_retries=1)
        flags = own.over(settings)
        try:
            output = runner.run(loading.load([skill], flags, environ), flags, environ)
        except InputError as error:
            # The place of this throw-away case would only distract.
            return Diagnosis("FAIL", "trial", str(error).rpartition("answer: ")[2])
        if output.results.interrupted:
            raise KeyboardInterrupt
        (trial,) = Store(output.out).last_trials()
    cost_usd = output.results.totals.cost_usd
    if trial.fault and trial.fault.over_budget:
        return Diagnosis("skip", "trial", trial.fault.message, cost_usd)
    if trial.fault or trial.attempt is None:
        return Diagnosis("FAIL", "trial", trial.fault.message if trial.fault else "It did not run.", cost_usd)
    transcript = trial.attempt.transcript
    if output.results.status != "passed":
        text = f"The agent gave no answer (it ended as {transcript.ending}). Check the model and its address."
        return Diagnosis("FAIL", "trial", text, cost_usd)
    who = transcript.model or "The agent"
    return Diagnosis("ok", "trial", f"{who} answered in {trial.attempt.duration_s:.1f} s.", cost_usd)


def try_judge(settings: Settings, environ: Mapping[str, str]) -> Diagnosis:
    said = (Message(role="user", text=_PROMPT), Message(role="assistant", text="ready"))
    context = CheckContext(
        attempt=Attempt(transcript=Transcript(events=said)),
        read_blob=lambda digest: None,
        config=TrialConfig(prompt=_PROMPT),
        variant="",
        case_dir=Path(),
        trial_env=None,
    )
    criterion = Criterion(id="c1", text="The answer says ready")
    usages: list[Usage] = []
    try:
        judge = client.connect(environ, Settings(max_retries=1).over(settings))
        judge_criteria([criterion], context, judge, settings.judge_model, usages.append)
    except (InputError, TrialError) as error:
        return Diagnosis("FAIL", "judge", str(error), Usage.total(usages).cost_usd if usages else 0)
    model = client.judge_model_id(settings.judge_model, environ, settings)
    login = f", with {ChatServer.read(environ).describe()}" if settings.judge_provider == "openai" else ""
    return Diagnosis("ok", "judge", f"{model} gave a verdict{login}.", Usage.total(usages).cost_usd)
