"""Tasks that have no folder: those written out in a manifest, and the smoke task."""

import re
from pathlib import Path

from skill_eval.checks.command import Command
from skill_eval.checks.files import FileContains, FileExists, FileMatches
from skill_eval.checks.json import JsonValue
from skill_eval.formats.comet.conventions import WORKSPACE_MENTION
from skill_eval.formats.comet.interaction import Interaction
from skill_eval.formats.comet.rubric import Rubric, artifact, artifacts, words
from skill_eval.formats.comet.task import LEAST_TIMEOUT_S, Task
from skill_eval.formats.comet.template import run_id
from skill_eval.loading.reading import Fields, Node, existing, read
from skill_eval.loading.reading.paths import sealed
from skill_eval.models.assertion import Assertion
from skill_eval.models.script import Script
from skill_eval.models.suite import Case
from skill_eval.settings import Settings
from skill_eval.system.files import is_inside

SMOKE = "generic-skill-smoke"

_SMOKE_PROMPT = """\
Use the skill that is installed in this workspace, then write result.md. It must hold the heading \
"# Skill Smoke Result", one line of text that says how you used the skill, and exactly three bullets that \
start with "- "."""
_SMOKE_CHECKS = (
    FileContains(path="result.md", texts=("# Skill Smoke Result",)),
    FileMatches(name="result.md has exactly three bullets", path="result.md", pattern=r"(?m)^- ", count=3),
    FileMatches(name="result.md has a line of text", path="result.md", pattern=r"(?m)^(?!#|- ).*\S"),
)


def task_name(node: Node) -> str:
    if re.fullmatch(r"\w[\w.-]{0,99}", name := read.words(node)):
        return name
    raise read.wrong(node, "up to 100 letters, digits, dots, dashes and underscores")


def folder_in(skill: Path, node: Node) -> Path:
    folder = existing("folder", skill)(node)
    if not is_inside(folder, skill):
        raise node.error(f'"{read.words(node)}" is outside the skill. Move it into the skill\'s folder.')
    return folder


def smoke_task(at: Node, interaction: Interaction) -> Task:
    return Task(
        _case(SMOKE, at, _SMOKE_PROMPT, _SMOKE_CHECKS), rubric=Rubric("generic"), interaction=interaction
    )


def inline_task(fields: Fields, skill: Path, interaction: Interaction) -> Task:
    name = fields.need("name", task_name, f"task-{fields.node.line}")
    # These run in no container, so they have no /workspace.
    prompt = WORKSPACE_MENTION.sub(".", fields.need("prompt", read.prompt, "")).replace(
        "{run_id}", run_id(name)
    )
    case = _case(name, fields.node, prompt, _expectations(fields.section("expect")))
    fixture = fields.get("workspace", lambda node: sealed(node, folder_in(skill, node)))
    criteria = fields.get("rubric", words) or ()
    fields.skip("description")
    fields.finish()
    case = case.model_copy(update={"fixture": fixture, "problems": fields.log.problems})
    return Task(case, criteria, Rubric("generic"), interaction)


def _case(name: str, at: Node, prompt: str, checks: tuple[Assertion, ...]) -> Case:
    defaults = Settings.model_construct(timeout=LEAST_TIMEOUT_S)
    return Case(id=name, name=name, source=at.source, prompt=prompt, assertions=checks, defaults=defaults)


def _expectations(expect: Fields) -> tuple[Assertion, ...]:
    checks: tuple[Assertion, ...] = (
        *(_command(node, expect) for node in expect.entries("commands")),
        *(FileExists(path=path) for path in expect.get("files", artifacts) or ()),
        *(expect.get("contains", _contents) or ()),
        *(_json_value(Fields(node, expect.log)) for node in expect.entries("json")),
    )
    expect.finish("error")
    if not checks and not expect.log.has_errors:
        expect.log.error(expect.node, '"expect" checks nothing. Give it commands, files, contains or json.')
    return checks


def _command(node: Node, expect: Fields) -> Command:
    fields = Fields(Node({"run": node}, node.document, node.line) if node.is_scalar else node, expect.log)
    run = WORKSPACE_MENTION.sub(".", fields.need("run", read.words, ""))
    command = Command(
        script=Script(run=run), timeout=fields.get("timeout", read.integer(1, 3600), 120), line=node.line
    )
    fields.finish("error")
    return command


def _contents(node: Node) -> tuple[FileContains, ...]:
    found = []
    for name, texts in read.named(read.texts)(node).items():
        entry = node.mapping[name]
        if not texts or not all(texts):
            raise read.wrong(entry, "the texts that the file must contain")
        path = artifact(Node(name, node.document, entry.line, key=node.key))
        found.append(FileContains(path=path, texts=texts, line=entry.line))
    return tuple(found)


def _json_value(fields: Fields) -> JsonValue:
    expected = fields.spellings("equals", keep_null=True)
    if not expected:
        fields.log.error(fields.node, '"equals" is missing. Add it.')
    check = JsonValue(
        path=fields.need("file", artifact, ""),
        at=fields.need("path", read.words, "$"),
        equals=expected[0].data() if expected else None,
        line=fields.node.line,
    )
    fields.finish("error")
    return check
