"""Writes suites as native YAML, then loads that back to learn what did not carry over."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from skill_eval.errors import InputError
from skill_eval.loading.assembly import unique
from skill_eval.loading.discovery import discover
from skill_eval.loading.native.writing import Writer, to_yaml
from skill_eval.loading.skill_lookup import skill_of
from skill_eval.models.case import Case, Variant
from skill_eval.models.document import absolute, shown
from skill_eval.models.suite import WITH_SKILL, WITHOUT_SKILL, Suite
from skill_eval.settings import FLAGS_ONLY, Settings

_LOCATION_FIELDS = frozenset({"line", "source", "sources", "problems", "defaults"})
_CASE_DIR_PATH = re.compile(r"(\$\{?SKILL_EVAL_CASE_DIR\}?)\S*")


def convert(path: Path, out: Path, environ: Mapping[str, str]) -> list[str]:
    """Write each suite under `path` to `out/NAME/evals/`, and say what was done. Never overwrites."""
    catalog = discover([path], Settings(), environ)
    lines = [str(problem) for problem in catalog.all_problems()]
    suites = [suite for suite in catalog.suites if any(case.is_valid for case in suite.cases)]
    if not suites:
        raise InputError(*lines, f"{path}: there is no valid case to convert.")
    names = unique([_file_name(suite.name) for suite in suites])
    folders = [absolute(out) / name / "evals" for name in names]
    files: dict[Path, str] = {}
    for suite, folder in zip(suites, folders, strict=True):
        files |= _render_files(suite, folder)
    _write(files)
    for suite, folder in zip(suites, folders, strict=True):
        count = sum(case.is_valid for case in suite.cases)
        lines.append(f"{suite.name}: wrote {count} of {len(suite.cases)} cases to {shown(folder)}")
        lines += [f"  not carried over: {loss}" for loss in _find_losses(suite, folder, environ)]
    return lines


def _file_name(name: str) -> str:
    return re.sub(r"[^\w.-]+", "-", name).strip("-.")[:60] or "case"


def _render_files(suite: Suite, folder: Path) -> dict[Path, str]:
    cases = [case for case in suite.cases if case.is_valid]
    width = max(3, len(str(len(cases))))
    files = {}
    for number, case in enumerate(cases, 1):
        data = Writer(folder, case.folder).case(_with_defaults_stated(case))
        files[folder / f"{number:0{width}}-{_file_name(case.id)}.yaml"] = to_yaml(data)
    if config := _config_of(_with_skill_as_variant(suite, folder), folder):
        files[folder / "eval-config.yaml"] = to_yaml(config)
    return files


def _with_skill_as_variant(suite: Suite, folder: Path) -> Suite:
    """Away from its skill, a suite names it through variants."""
    if suite.variants or not suite.skill or skill_of(folder, None) == suite.skill.path:
        return suite
    has_baseline = any(suite.settings_for(case).baseline for case in suite.cases)
    variants = [Variant(name=WITHOUT_SKILL)] if has_baseline else []
    variants.append(Variant(name=WITH_SKILL, skill=suite.skill))
    return suite.model_copy(update={"variants": tuple(variants)})


def _write(files: dict[Path, str]) -> None:
    if taken := next((path for path in files if path.exists() or path.is_symlink()), None):
        raise InputError(f"{shown(taken)}: this file exists, so nothing was written. Choose another --out.")
    try:
        for path, text in files.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("x", encoding="utf-8", newline="\n") as file:
                file.write(text)
    except OSError as error:
        raise InputError(f"{error.filename}: {error.strerror}. Choose another --out.") from None


def _find_losses(suite: Suite, folder: Path, environ: Mapping[str, str]) -> Iterator[str]:
    """Loads what was written to `folder`, and describes each way in which it differs from `suite`."""
    catalog = discover([folder], Settings(), environ)
    yield from map(str, catalog.errors())
    cases = {case.id: case for each in catalog.suites for case in each.cases}
    for case in suite.cases:
        if not case.is_valid:
            yield f"{case.id}: the case is invalid, so it was left out"
        elif case.id in cases:
            yield from (f"{case.id}: {loss}" for loss in _case_losses(case, cases[case.id]))
    variants = {variant.name: variant for each in catalog.suites for variant in each.variants}
    for variant in suite.variants:
        if lost := _differences(variant, variants.get(variant.name, Variant(name=variant.name))):
            yield f"variant {variant.name}: {lost}"
    for rule in suite.gates:
        yield f"the suite's own gate ({rule.describe()}); --pass-threshold applies instead"


def _case_losses(case: Case, loaded: Case) -> Iterator[str]:
    if lost := _differences(_with_defaults_stated(case), loaded):
        yield lost.replace("variants", "what it sets for each variant")


def _differences(original: Case | Variant, loaded: Case | Variant) -> str:
    before, after = _comparable(original.model_dump()), _comparable(loaded.model_dump())
    return ", ".join(name for name in before if before[name] != after[name])


def _comparable(data: Any) -> Any:
    """`data` without what depends on where its file is."""
    if isinstance(data, dict):
        if listed := data.get("assertions"):  # Criteria are written before checks.
            data = data | {"assertions": sorted(listed, key=lambda each: each["type"] != "criterion")}
        return {key: _comparable(value) for key, value in data.items() if key not in _LOCATION_FIELDS}
    if isinstance(data, tuple | list):
        return [_comparable(entry) for entry in data]
    return _CASE_DIR_PATH.sub(r"\1", data).strip() if isinstance(data, str) else data


def _with_defaults_stated(case: Case) -> Case:
    """A native case has other defaults, so those of its own format become fields."""
    own = case.flat_fields()
    update = {}
    for name, default in case.defaults.given().items():
        if name in own and own[name] in (None, ()):
            update[name] = default
    return case.model_copy(update=update)


def _config_of(suite: Suite, folder: Path) -> dict[str, Any]:
    given: dict[str, Any] = {}
    if any(case.defaults.baseline for case in suite.cases):
        given["baseline"] = True
    given |= suite.settings.given()
    if suite.subject:
        given["subject"] = suite.subject
    config = {name: given[name] for name in sorted(given) if name not in FLAGS_ONLY}
    if suite.variants:
        config["variants"] = suite.variants
    if hidden := _private_paths(suite):
        config["private"] = hidden
    return dict(Writer(folder, suite.root).value(config))


def _private_paths(suite: Suite) -> list[Path]:
    """The original's own files that would otherwise be copied to the agent, with the answers in them."""
    skills = [suite.skill, *(variant.skill for variant in suite.all_variants)]
    copied = {skill.path for skill in skills if skill}
    for each in (*suite.cases, *suite.all_variants):
        copied.update(each.copied_paths, each.agent_folders)
    return [path for path in suite.private if path.exists() and copied.intersection(path.parents)]
