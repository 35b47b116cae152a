"""SkillCI's `task.json`. The tasks in a folder and in its sub-folders make one suite."""

import os
import re
from pathlib import Path

from skill_eval.loading.documents.text import mentions
from skill_eval.loading.format import Context, Folder, Found
from skill_eval.models.suite import Suite

_TASK_FILE = "task.json"
_OWN_KEYS = re.compile(
    rb"(?i)\b(fixture_?dir|judge_?rubric)\W?\s*:|\bkind\W+(fileExists|fileContains|testSuite)\b"
)


def find(folder: Folder, context: Context) -> Found | None:
    files = _find_task_files(folder)
    # Other tools have a task.json too. Once one is certainly SkillCI's, an empty or garbled one is a broken task.
    if not any(mentions(path, _OWN_KEYS) for path in files):
        return None
    # Imported late, since every format looks at every folder and few find anything.
    from skill_eval.formats.skillci.net_gain import NetGain
    from skill_eval.formats.skillci.task import read_task

    cases = sorted((read_task(path, context.flags) for path in files), key=lambda case: case.id)
    repositories = [case.workspace.fixture / ".git" for case in cases if case.workspace.fixture]
    suite = Suite(
        name=folder.path.name,
        root=folder.path,
        cases=tuple(cases),
        gates=(NetGain(),),
        private=(*files, *repositories),
    )
    return Found(suites=(suite,), claimed=tuple(files))


def _find_task_files(folder: Folder) -> list[Path]:
    if folder.chosen:
        return [folder.path / folder.chosen] if folder.chosen.lower().endswith(".json") else []
    files = [folder.path / _TASK_FILE] if _TASK_FILE in folder.files else []
    # As text, which is far quicker in a folder of thousands.
    nested = [os.path.join(folder.path, name, _TASK_FILE) for name in folder.folders]  # noqa: PTH118
    return files + [Path(name) for name in filter(os.path.isfile, nested)]
