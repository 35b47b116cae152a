"""Takes a skill from no evals to a first suite. Nothing that exists is ever replaced."""

import itertools
import os
from collections.abc import Iterator, Mapping
from pathlib import Path

from skill_eval import loading
from skill_eval.authoring import starters
from skill_eval.authoring.drafts import draft_cases
from skill_eval.authoring.schemas import schema_text
from skill_eval.errors import InputError
from skill_eval.judge import client
from skill_eval.judge.request import ModelClient
from skill_eval.loading.documents.text import read_text
from skill_eval.loading.skill import SKILL_FILES, skill_file
from skill_eval.models.document import absolute, source
from skill_eval.models.skill import Skill
from skill_eval.models.suite import Catalog
from skill_eval.models.transcript import Usage
from skill_eval.settings import Settings
from skill_eval.system.git import repository_root


def scaffold(
    path: Path,
    environ: Mapping[str, str],
    *,
    workflow: bool,
    generate: bool,
    model: str | None,
    flags: Settings | None = None,
) -> Iterator[str]:
    """Write the files, and say what was done, a line at a time."""
    folder = absolute(path.parent if path.name in SKILL_FILES else path)
    catalog = loading.discover([folder], Settings(), environ)
    tested, untested = _skills_in(catalog, folder)
    yield from map(str, catalog.problems)
    if generate:
        settings = _choose_drafting_settings(catalog, flags or Settings(), model)
        model_client = client.connect(environ, settings)
        for skill_folder in tested | untested:
            yield from _write_drafts(skill_folder, model_client, settings.judge_model)
    else:
        for skill in tested.values():
            yield f"{skill.name} already has evals. To add drafts, use --generate."
        for skill_folder, skill in untested.items():
            yield from _write_cases(skill_folder, starters.starter_cases(skill))
    if workflow:
        yield from _write_workflow(folder)
    if generate or untested:
        yield f"Next, make the prompts and criteria your own, then: skill-eval run {source(folder)}"


def _choose_drafting_settings(catalog: Catalog, flags: Settings, model: str | None) -> Settings:
    # As in a run, the first skill's settings file fills what no flag gives.
    configured = catalog.suites[0].settings if catalog.suites else Settings()
    provider = flags.over(configured).judge_provider
    if provider == "openai" and configured.judge_provider == "openai":
        model = model or configured.given().get("judge_model")
    if provider == "openai" and not model:
        raise InputError(
            "--judge-provider openai has no default model. Give --model with a name that the server knows."
        )
    # Someone is waiting at the terminal, so a retry comes sooner than in a run.
    return Settings(judge_provider=provider, judge_model=model or Settings().judge_model, retry_delay=1)


def _skills_in(catalog: Catalog, folder: Path) -> tuple[dict[Path, Skill], dict[Path, Skill]]:
    """Those with evals and those without, by folder."""
    tested = {suite.skill.path: suite.skill for suite in catalog.suites if suite.skill and suite.skill.path}
    untested = {skill.path: skill for skill in catalog.untested if skill.path}
    if not tested and not untested:
        missing = f"{source(folder)}: there is no SKILL.md here or below. Name a skill's folder."
        raise InputError(*catalog.problems or [missing])
    return tested, untested


def _write_drafts(folder: Path, model_client: ModelClient, model: str) -> Iterator[str]:
    spent: list[Usage] = []
    skill_text = read_text(skill_file(folder) or folder / SKILL_FILES[0])
    drafts = draft_cases(skill_text, model_client, model, spent.append)
    numbers = _free_numbers(folder / "evals")
    cases = {f"{next(numbers)}-{draft.slug}.yaml": draft.as_yaml(model) for draft in drafts}
    yield from _write_cases(folder, cases)
    cost = Usage.total(spent).cost_usd
    price = "" if cost is None else f" for ${cost:.2f}"
    yield f"{model} drafted {len(drafts)} cases{price}."


def _free_numbers(evals: Path) -> Iterator[str]:
    """001, 002 and so on, without those that a file's name already starts with."""
    taken = {path.name.partition("-")[0] for path in evals.glob("*")}
    for count in itertools.count(1):
        number = f"{count:03}"
        if number not in taken:
            yield number


def _write_cases(folder: Path, cases: Mapping[str, str]) -> Iterator[str]:
    evals = folder / "evals"
    schema = _schema_file(evals)
    first_line = f"# yaml-language-server: $schema={_relative(schema, evals)}\n"
    for name, text in cases.items():
        yield _create(evals / name, first_line + text)
    if not schema.exists():
        yield _create(schema, schema_text("case"))


def _schema_file(evals: Path) -> Path:
    """Where the schema is copied to, so that it works offline and in every clone.

    One copy serves a repository. If the repository is itself a skill, the copy would be installed with it.
    """
    root = repository_root(evals.parent)
    folder = root if root and not skill_file(root) else evals
    return folder / ".schemas/skill-eval-case.json"


def _relative(path: Path, start: Path) -> str:
    return Path(os.path.relpath(path.resolve(), start.resolve())).as_posix()


def _write_workflow(folder: Path) -> Iterator[str]:
    root = repository_root(folder)
    if root is None:
        root = Path.cwd() if folder.is_relative_to(Path.cwd()) else folder
    yield _create(root / ".github/workflows/skill-eval.yml", starters.workflow_text(_relative(folder, root)))
    yield "In the workflow, replace OWNER with the owner of the action. Add the secret ANTHROPIC_API_KEY."


def _create(path: Path, text: str) -> str:
    if os.path.lexists(path):
        return f"Kept {source(path)}, which exists."
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("x", encoding="utf-8", errors="replace", newline="\n") as file:
            file.write(text)
    except OSError as error:
        raise InputError(f"{source(path)}: cannot be written: {error.strerror}. Check its folder.") from None
    return f"Wrote {source(path)}"
