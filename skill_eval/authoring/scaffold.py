"""`init`: takes a skill from no evals to a first suite, or adds to one. Nothing that exists is ever replaced."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from skill_eval import loading
from skill_eval.authoring import starters
from skill_eval.authoring.drafter import Drafter
from skill_eval.authoring.from_log import case_from_log
from skill_eval.authoring.generate import generate_cases
from skill_eval.authoring.new_cases import (
    create_file,
    relative_path,
    schema_line,
    skills_tested_by,
    write_schema,
)
from skill_eval.english import join_names
from skill_eval.errors import InputError
from skill_eval.loading.skill import SKILL_FILES
from skill_eval.models.document import absolute, source
from skill_eval.models.skill import Skill
from skill_eval.models.suite import Catalog
from skill_eval.settings import Settings
from skill_eval.system.git import repository_root


def scaffold(
    path: Path,
    environ: Mapping[str, str],
    *,
    workflow: bool,
    generate: bool | None,
    model: str | None,
    flags: Settings | None = None,
    log: Path | None = None,
    turn: int | None = None,
) -> Iterator[str]:
    """Write the files, and say what was done, a line at a time.

    With a `log`, a model is asked where there is a key, unless `generate` is False.
    """
    flags = flags or Settings()
    if turn is not None and log is None:
        raise InputError("--turn chooses a turn of a log. Give --from-log too.")
    folder = absolute(path.parent if path.name in SKILL_FILES else path)
    catalog = loading.discover([folder], Settings(), environ)
    tested, untested = _skills_in(catalog, folder)
    yield from map(str, catalog.problems)
    if log:
        skill = _choose_one(tested | untested, folder)
        drafter = None if generate is False else Drafter(catalog, flags, model, environ)
        yield from case_from_log(skill, log, turn, drafter, environ, dry_run=flags.dry_run)
    elif generate:
        drafter = Drafter(catalog, flags, model, environ)
        yield from generate_cases(tested | untested, catalog, drafter, flags, environ)
    else:
        for skill in tested.values():
            yield f"{skill.name} already has evals. To add drafts, use --generate."
        for skill_folder, skill in untested.items():
            yield from _write_starters(skill_folder, skill, flags.dry_run)
    if workflow:
        yield from _write_workflow(folder, flags.dry_run)
    if (generate or untested) and not (log or flags.dry_run):
        yield f"Next, make the prompts and criteria your own, then: skill-eval run {source(folder)}"


def _skills_in(catalog: Catalog, folder: Path) -> tuple[dict[Path, Skill], dict[Path, Skill]]:
    """Those with a suite and those without, by folder."""
    tested = {suite.skill.path: suite.skill for suite in catalog.suites if suite.skill and suite.skill.path}
    for suite in catalog.suites:
        for path in skills_tested_by(suite):
            if path not in tested and path.is_relative_to(folder):
                tested[path] = loading.read_skill(path)
    untested = {skill.path: skill for skill in catalog.without_suite if skill.path}
    if not tested and not untested:
        missing = f"{source(folder)}: there is no SKILL.md here or below. Name a skill's folder."
        raise InputError(*catalog.problems or [missing])
    return tested, untested


def _choose_one(skills: Mapping[Path, Skill], folder: Path) -> Skill:
    if folder in skills:
        return skills[folder]
    if len(skills) > 1:
        names = join_names(skill.name for skill in skills.values())
        raise InputError(
            f"{source(folder)} holds {names}. Name the one skill that the conversation was about."
        )
    return next(iter(skills.values()))


def _write_starters(folder: Path, skill: Skill, dry_run: bool) -> Iterator[str]:
    evals = folder / "evals"
    for name, text in starters.starter_cases(skill).items():
        yield create_file(evals / name, schema_line(folder, evals) + text, dry_run=dry_run)
    if not dry_run:
        yield from write_schema(folder, evals)


def _write_workflow(folder: Path, dry_run: bool) -> Iterator[str]:
    root = repository_root(folder)
    if root is None:
        root = Path.cwd() if folder.is_relative_to(Path.cwd()) else folder
    text = starters.workflow_text(relative_path(folder, root))
    yield create_file(root / ".github/workflows/skill-eval.yml", text, dry_run=dry_run)
    if not dry_run:
        yield "In the workflow, replace OWNER with the owner of the action. Add the secret ANTHROPIC_API_KEY."
