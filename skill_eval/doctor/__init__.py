"""`skill-eval doctor`: tries all that a run depends on, for a few cents, and says what to fix."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

from skill_eval import loading
from skill_eval.agents import create_agent
from skill_eval.credentials.chat_server import ChatServer
from skill_eval.doctor import machine, paid
from skill_eval.doctor.diagnosis import Diagnosis
from skill_eval.doctor.skills import check_skills
from skill_eval.english import join_names
from skill_eval.errors import EXIT_CODES, InputError
from skill_eval.judge import client
from skill_eval.models.suite import Catalog
from skill_eval.models.trial_config import TrialConfig
from skill_eval.settings import Settings
from skill_eval.system import environment
from skill_eval.workspace.variables import redactor_for

_PAID = {"trial", "judge"}
_FOR_THE_TRIAL = (
    "agent",
    "agent_path",
    "agent_command",
    "model",
    "judge_provider",
    "judge_model",
    "max_cost",
    "pass_env",
)
_OTHER_PROVIDER = "--judge-provider openai needs no Claude login."
# The redactor leaves short passwords alone, since they could be ordinary words of an answer.
_LOGIN_IN_URL = re.compile(r"(?<=://)[^/\s]*@")


def examine(
    paths: Sequence[Path], flags: Settings, environ: Mapping[str, str], show: Callable[[str], None]
) -> int:
    """Show a line for each check as it ends, and then the answer. Returns the exit code."""
    catalog = loading.load(paths, flags, environ)
    # As in a run, the first skill's settings file fills what no flag gives.
    settings = flags.over(catalog.suites[0].settings) if catalog.suites else flags
    passed = environment.names_to_pass(environ, settings.pass_env)
    redactor = redactor_for([TrialConfig(prompt="", passed_env=passed)], environ)
    diagnoses = []
    for diagnosis in _check_all(catalog, flags, settings, environ):
        diagnoses.append(diagnosis)
        masked = _LOGIN_IN_URL.sub("", redactor.text(diagnosis.text))
        show(str(Diagnosis(diagnosis.status, diagnosis.subject, masked)))
    show(f"\n{_conclude(diagnoses, settings)}")
    failed = {diagnosis.subject for diagnosis in diagnoses if diagnosis.status == "FAIL"}
    if not failed:
        return 0
    # A model that does not answer may be a passing outage. Anything else is the user's to fix.
    return EXIT_CODES["inconclusive"] if failed <= _PAID else InputError.exit_code


def _check_all(
    catalog: Catalog, flags: Settings, settings: Settings, environ: Mapping[str, str]
) -> Iterator[Diagnosis]:
    try:
        agent = create_agent(settings.agent, environ, settings.agent_path)
    except InputError as error:
        yield Diagnosis("FAIL", "agent", str(error))
        return
    program = machine.check_agent(agent, settings)
    yield program
    login = machine.check_login(agent, settings, environ)
    yield login
    yield machine.check_git(catalog.paths[0])
    if program.status == "FAIL":
        return
    yield machine.check_model(agent, settings)
    yield machine.check_sandbox(agent, settings)
    needs = check_skills(catalog, flags, environ)
    yield from needs.diagnoses

    chosen = {name: value for name, value in settings.given().items() if name in _FOR_THE_TRIAL}
    settings_to_try = Settings().model_copy(update=chosen)
    if login.status == "FAIL":
        trial = Diagnosis("skip", "trial", "It needs a login.")
    elif settings.dry_run:
        trial = Diagnosis("skip", "trial", "Not tried, because of --dry-run.")
    else:
        trial = paid.try_trial(settings_to_try, environ)
    yield trial

    try:
        machine.require_judge(settings, environ)
    except InputError as error:
        if settings.judge_provider == "openai":
            yield Diagnosis("FAIL", "provider", str(error))
        elif settings.agent == "claude-code":
            yield Diagnosis("skip", "judge", "It needs a login.")
        elif needs.judge:
            yield Diagnosis("FAIL", "login", f"Your cases need the judge. {error} {_OTHER_PROVIDER}")
        else:
            yield Diagnosis("warn", "judge", f"Criteria would need it. {error} {_OTHER_PROVIDER}")
        return
    yield _check_judge(settings_to_try, environ, trial.cost_usd or 0, dry_run=settings.dry_run)


def _check_judge(
    settings: Settings, environ: Mapping[str, str], spent_usd: float, *, dry_run: bool
) -> Diagnosis:
    model = client.judge_model_id(settings.judge_model, environ, settings)
    if dry_run:
        text = f"Not tried, because of --dry-run: {model}"
        if settings.judge_provider == "openai":
            text += f", with {ChatServer.read(environ).describe()}"
        elif settings.agent != "claude-code":
            text += f", with {machine.describe_claude_login(environ)}"
        return Diagnosis("skip", "judge", f"{text}.")
    if settings.max_cost:
        expected_usd = client.list_price(settings.judge_model, paid.JUDGE_TOKENS, settings)
        if expected_usd is None:
            return Diagnosis(
                "skip", "judge", f"Not tried: --max-cost needs the price of {model}, which is not known."
            )
        if spent_usd + expected_usd > settings.max_cost:
            return Diagnosis("skip", "judge", "Not tried: it would pass --max-cost. Raise that.")
    return paid.try_judge(settings, environ)


def _conclude(diagnoses: Sequence[Diagnosis], settings: Settings) -> str:
    def subjects(status: str) -> list[str]:
        return list(dict.fromkeys(diagnosis.subject for diagnosis in diagnoses if diagnosis.status == status))

    if subjects("FAIL"):
        answer = (
            f"Not ready. Fix what failed ({join_names(subjects('FAIL'))}), and run `skill-eval doctor` again."
        )
    elif settings.dry_run:
        answer = "The free checks passed. Leave out --dry-run to try the model too, for a few cents."
    elif untried := [each for each in subjects("skip") if each in _PAID]:
        answer = (
            f"Nothing failed, but --max-cost held back the {join_names(untried)}. Raise it, or leave it out."
        )
    elif "skills" in subjects("skip"):
        answer = "Ready. Next: `skill-eval init` in a skill's folder."
    else:
        answer = "Ready. Next: `skill-eval run`."
    if subjects("warn"):
        answer += f" Warnings above: {join_names(subjects('warn'))}."
    spent_usd = sum(diagnosis.cost_usd or 0 for diagnosis in diagnoses)
    if spent_usd:
        is_partial = any(diagnosis.cost_usd is None for diagnosis in diagnoses)
        answer += f" This cost {'at least ' if is_partial else ''}${spent_usd:.3f}."
    return answer
