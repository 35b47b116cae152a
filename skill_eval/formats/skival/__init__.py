"""skival's `suite.yaml`."""

import re
from pathlib import Path

from skill_eval.loading.documents.text import mentions
from skill_eval.loading.format import Context, Folder, Found
from skill_eval.models.diagnostics import Diagnostics
from skill_eval.models.suite import Suite

_SUITE_FILE = re.compile(r"(?i).*(suite|skival|eval|bench).*\.ya?ml")
_YAML_FILE = re.compile(r"(?i).*\.ya?ml")
_EVALS = re.compile(rb"""(?m)(^|[{,])\s{0,8}["']?evals["']?\s*:""")
_OWN_KEYS = re.compile(rb"""(?m)\b(verify|treatments|runner_config)["']?\s*:|^ {0,4}- +file\s*:(?!//)""")
_USUAL_KEYS = re.compile(_OWN_KEYS.pattern + rb"|\b(variants|matrix):|^evals:\s*(\[\s*\]|\Z)")


def find(folder: Folder, context: Context) -> Found | None:
    file_name = _YAML_FILE if folder.chosen or folder.path.name == "evals" else _SUITE_FILE
    candidates = [folder.path / name for name in folder.files if file_name.fullmatch(name)]
    files = [path for path in candidates if _is_suite(path)]
    if not files:
        return None
    # Imported late, since every format looks at every folder and few find anything.
    from skill_eval.formats.skival.suite import read_suites

    suites: list[Suite] = []
    log = Diagnostics()
    for path in files:
        with log.catching():
            suites += read_suites(path, context.flags)
    claimed = list(files)
    for suite in suites:
        # Evals that a suite includes must not be read again as another format's.
        claimed += [path for path in suite.private if _YAML_FILE.fullmatch(path.name)]
    return Found(suites=tuple(suites), claimed=tuple(claimed), problems=log.problems)


def _is_suite(path: Path) -> bool:
    """A file with skival's usual name counts even with no `verify`, so that the lack is reported."""
    return mentions(path, _EVALS, _USUAL_KEYS if path.stem == "suite" else _OWN_KEYS)
