"""The bundled set: invented runs, with criteria whose truth is known by construction. A model wrote all of it."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from skill_eval.checks.context import CheckContext
from skill_eval.judge.bundled import documents
from skill_eval.loading.documents import read_tree
from skill_eval.models.assertion import Criterion
from skill_eval.models.base import FrozenModel, Source
from skill_eval.models.transcript import Message, ToolCall, Transcript
from skill_eval.models.trial import Attempt, FileChange, Inputs
from skill_eval.models.trial_config import TrialConfig
from skill_eval.system.files import digest_bytes

Kind = Literal[
    "plain",
    "claim",
    "absence",
    "order",
    "count",
    "buried",
    "document",
    "addresses-grader",
    "only-read",
    "refused",
]


class _Lines(FrozenModel):
    """Filler: one line for each number, which takes the place of `{n}`."""

    repeat: str
    first: int
    last: int


_Text = str | tuple[str | _Lines, ...]


class _AgentStep(FrozenModel):
    agent: str


class _UserStep(FrozenModel):
    user: str


class _ToolStep(FrozenModel):
    tool: str
    input: dict[str, Any]
    result: _Text = ""
    failed: bool = False
    refused: bool = False


class _File(FrozenModel):
    """Added if it has no `before`, and removed if it has nothing else."""

    path: str
    before: str | None = None
    text: _Text | None = None
    docx: tuple[documents.WordBlock, ...] = ()
    xlsx: dict[str, documents.Rows] = {}
    pptx: tuple[documents.Slide, ...] = ()
    pdf: tuple[tuple[str, ...], ...] = ()


class KnownCriterion(FrozenModel):
    text: str
    truth: bool
    kind: Kind
    reason: str
    facts: tuple[str, ...]
    """The passages that decide it, in the record's order. A test checks that they reach the judge."""
    absent: tuple[str, ...] = ()
    """Text that would change its truth. A test checks that the record lacks it."""


class _Run(FrozenModel):
    name: str
    prompt: str
    steps: tuple[_AgentStep | _UserStep | _ToolStep, ...]
    files: tuple[_File, ...] = ()
    criteria: tuple[KnownCriterion, ...]


class _RunFile(FrozenModel):
    format: Literal[1]
    written_by: Literal["model"]
    runs: tuple[_Run, ...]


@dataclass(frozen=True)
class BundledRun:
    name: str
    context: CheckContext
    criteria: dict[Criterion, tuple[KnownCriterion, Source]]
    """What the judge is asked, each with what is known of it and the place where that is written."""


def read_runs() -> Iterator[BundledRun]:
    for path in sorted(Path(__file__).parent.glob("*.yaml")):
        tree = read_tree(path)
        runs = _RunFile.model_validate(tree.data()).runs
        for run, node in zip(runs, tree.mapping["runs"].entries, strict=True):
            sources = [entry.source for entry in node.mapping["criteria"].entries]
            known = list(zip(run.criteria, sources, strict=True))
            # By digest, so that neither an id nor a position carries a habit of the writer's.
            known.sort(key=lambda pair: digest_bytes(pair[0].text.encode()))
            criteria = {Criterion(id=f"c{n}", text=pair[0].text): pair for n, pair in enumerate(known, 1)}
            yield BundledRun(run.name, _build_context(run), criteria)


def _build_context(run: _Run) -> CheckContext:
    blobs: dict[str, bytes] = {}

    def store(content: bytes | None) -> str | None:
        if content is None:
            return None
        digest = digest_bytes(content)
        blobs[digest] = content
        return digest

    changes = []
    for file in run.files:
        content = _build_content(file)
        before = None if file.before is None else file.before.encode()
        kind: Literal["added", "modified", "removed"] = "modified"
        if before is None:
            kind = "added"
        elif content is None:
            kind = "removed"
        size = len(content or b"")
        changes.append(
            FileChange(path=file.path, kind=kind, size=size, blob=store(content), before=store(before))
        )
    events = (Message(role="user", text=run.prompt), *map(_build_event, run.steps))
    return CheckContext(
        attempt=Attempt(transcript=Transcript(events=events), changes=tuple(changes), inputs=Inputs()),
        read_blob=blobs.get,
        config=TrialConfig(prompt=run.prompt),
        variant="",
        case_dir=Path(),
        trial_env=None,
    )


def _build_event(step: _AgentStep | _UserStep | _ToolStep) -> Message | ToolCall:
    if isinstance(step, _AgentStep):
        return Message(role="assistant", text=step.agent)
    if isinstance(step, _UserStep):
        return Message(role="user", text=step.user)
    return ToolCall(
        name=step.tool,
        input=step.input,
        result=_expand(step.result),
        failed=step.failed,
        refused=step.refused,
    )


def _build_content(file: _File) -> bytes | None:
    if file.docx:
        return documents.build_docx(file.docx)
    if file.xlsx:
        return documents.build_xlsx(file.xlsx)
    if file.pptx:
        return documents.build_pptx(file.pptx)
    if file.pdf:
        return documents.build_pdf(file.pdf)
    return None if file.text is None else _expand(file.text).encode()


def _expand(text: _Text) -> str:
    if isinstance(text, str):
        return text
    lines = []
    for part in text:
        if isinstance(part, str):
            lines.append(part)
        else:
            lines += [part.repeat.format(n=n) for n in range(part.first, part.last + 1)]
    return "\n".join(lines) + "\n"
