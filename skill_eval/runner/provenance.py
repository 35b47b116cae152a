"""What a run measured: the commit, and digests by which the history tells a changed skill from changed cases."""

import contextlib
import json
import logging
import os
import re
from collections.abc import Callable, Iterable, Sequence
from datetime import UTC, datetime
from pathlib import Path

from skill_eval.models.run import CaseDigests, Checkout, Digests, Run, SuiteRecord
from skill_eval.runner.planned_trial import PlannedTrial
from skill_eval.runner.preflight import without_script_files
from skill_eval.system.files import digest_bytes
from skill_eval.system.git import GitError, git, repository_root
from skill_eval.system.history_files import new_record_name

_logger = logging.getLogger(__name__)

_UNDER_TEST = ("skill", "companions", "plugins", "overlay", "config_dir", "manifests")
_NOT_OF_THE_CASE = {*_UNDER_TEST, "agent", "model", "user_model", "passed_env", "live_tools", "sandboxed"}
"""The last three follow from the grants in a skill's frontmatter."""
_ADDRESS = re.compile(r"\w+://\S+")


def digest(*parts: object) -> str:
    return digest_bytes(json.dumps(parts).encode())[:12]


def digest_suite(trials: Iterable[PlannedTrial], identify: Callable[[PlannedTrial], str]) -> Digests:
    """Of the subject. `identify` gives the identity of a trial's agent."""
    skills, agents, models, versions = set(), set(), set(), set()
    cases = {}
    for planned in _first_of_each_case(trials):
        config, keys = planned.config, planned.keys
        skills.add(keys.hash([getattr(config, name) for name in _UNDER_TEST]))
        agents.add(config.agent)
        models.add(config.model)
        # An address can change with every run, as a local proxy's port does.
        versions.add(_ADDRESS.sub("", identify(planned)))
        # Without the defaults, so that a release that adds a field changes no case.
        stated = {
            name: value
            for name, value in without_script_files(config)
            if name not in _NOT_OF_THE_CASE and value != type(config).model_fields[name].default
        }
        read = [files.digest for files in planned.script_inputs.of_attempt(config, planned.case)]
        cases[planned.case.id] = _digest_case(planned, inputs=keys.hash(stated, read)[:12])
    return Digests(
        skill=digest(sorted(skills)),
        agent=", ".join(sorted(agents)),
        agent_version=digest(sorted(versions)),
        model=", ".join(sorted(filter(None, models))) or None,
        cases=cases,
    )


def _first_of_each_case(trials: Iterable[PlannedTrial]) -> Iterable[PlannedTrial]:
    first: dict[str, PlannedTrial] = {}
    for planned in trials:
        if planned.variant.name == planned.suite.subject:
            first.setdefault(planned.case.id, planned)
    return first.values()


def _digest_case(planned: PlannedTrial, inputs: str) -> CaseDigests:
    # A criterion's grade key covers the judge and may cover the skill, which are told apart here.
    criteria = [planned.keys.hash_assertion(criterion) for criterion in planned.criteria]
    checks = [planned.grade_keys[check.id] for check in planned.checks if not check.reads_grades]
    checks += [planned.keys.hash_assertion(check) for check in planned.checks if check.reads_grades]
    weights = [assertion.weight for assertion in planned.assertions]
    return CaseDigests(
        inputs=inputs,
        assertions=digest(criteria, checks, weights, planned.case.expect_skill),
        judges=tuple(sorted(set(planned.judges.values()))),
    )


def with_current_assertions(run: Run, regraded: Sequence[PlannedTrial]) -> Run:
    """After `regrade`. A suite whose assertions have changed no longer shows its commit as it was."""
    suites = []
    for suite in run.suites:
        if suite.digests is None:
            suites.append(suite)
            continue
        cases, checkout = dict(suite.digests.cases), suite.checkout
        for planned in regraded:
            if (planned.suite.name, planned.variant.name) != (suite.name, suite.subject):
                continue
            stored = suite.digests.cases[planned.case.id]
            cases[planned.case.id] = _digest_case(planned, stored.inputs)
            if checkout and cases[planned.case.id].assertions != stored.assertions:
                checkout = checkout.model_copy(update={"dirty": True})
        digests = suite.digests.model_copy(update={"cases": cases})
        suites.append(suite.model_copy(update={"digests": digests, "checkout": checkout}))
    return run.model_copy(update={"suites": tuple(suites)})


def with_provenance(run: Run, out: Path) -> Run:
    """Before the first trial, since someone may commit while the run goes on."""
    by_repository: dict[Path | None, list[SuiteRecord]] = {}
    for suite in run.suites:
        by_repository.setdefault(repository_root(suite.root), []).append(suite)
    checkouts: dict[str, Checkout] = {}
    for root, members in by_repository.items():
        if root is None:
            continue
        try:
            checkouts |= _read_checkouts(root, members, out)
        except GitError as error:  # As in a repository with no commit, or on a machine with no git.
            _logger.debug("the history gets no commit: %s", error)
    suites = tuple(suite.model_copy(update={"checkout": checkouts.get(suite.name)}) for suite in run.suites)
    return run.model_copy(update={"suites": suites, "history_record": new_record_name()})


def _read_checkouts(root: Path, suites: Sequence[SuiteRecord], out: Path) -> dict[str, Checkout]:
    # Raw, since a shallow checkout hides a commit's parents from every other command.
    commit = git(root, "rev-parse", "--verify", "HEAD")
    header = git(root, "cat-file", "commit", commit).partition("\n\n")[0]
    parent = re.search(r"^parent (\w+)$", header, re.MULTILINE)
    committed_at = None
    if seconds := re.search(r"^committer .* (\d+) \S+$", header, re.MULTILINE):
        with contextlib.suppress(ValueError, OverflowError, OSError):  # git takes any number for a date.
            committed_at = datetime.fromtimestamp(int(seconds[1]), UTC).isoformat()

    places = {suite.name: _places_of(suite, root) for suite in suites}
    changed = _changed_files(root, [place for each in places.values() for place in each], out)
    return {
        name: Checkout(
            commit=commit,
            parent=parent[1] if parent else None,
            committed_at=committed_at,
            dirty=any(place in changed for place in own),
        )
        for name, own in places.items()
    }


def _places_of(suite: SuiteRecord, root: Path) -> list[Path]:
    """Its evals, its skills and the files that they link to, as far as they are in the repository."""
    paths = [suite.root]
    for skill in suite.skills:
        paths += filter(None, [skill.path, *(source for source, _ in skill.linked)])
    resolved = (path.resolve() for path in paths)
    return [path for path in resolved if path.is_relative_to(root)]


def _changed_files(root: Path, places: Sequence[Path], out: Path) -> set[Path]:
    """Those that differ from the commit, with the folders above them. What a run writes does not count."""
    within = Path(os.path.commonpath(places)).relative_to(root).as_posix()
    options = ("--porcelain", "-z", "--no-renames", "--untracked-files=all")
    # Without optional locks, git leaves the index alone.
    env = {"GIT_OPTIONAL_LOCKS": "0", "GIT_LITERAL_PATHSPECS": "1"}
    written = out.resolve()
    changed: set[Path] = set()
    for entry in git(root, "status", *options, "--", within, env=env).split("\0")[:-1]:
        path = root / entry[3:]
        is_output = entry.startswith("??") and written != root and path.is_relative_to(written)
        if not is_output:
            changed |= {path, *path.parents}
    return changed
