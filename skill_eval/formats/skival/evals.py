"""One entry of `evals`, as a case."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal

from skill_eval.checks.network import Probe
from skill_eval.formats.kinds import missing_field
from skill_eval.formats.skival.paths import EvalPaths
from skill_eval.formats.skival.variants import INHERITED_KEYS, Fixture, VariantReader, merge_layers
from skill_eval.formats.skival.verify import read_step
from skill_eval.models.assertion import Assertion
from skill_eval.models.case import Case, ComparativeJudging
from skill_eval.models.diagnostics import Diagnostics
from skill_eval.models.document import Node, source
from skill_eval.models.file_fields import Count, Duration, Many, PositiveCount, Some, Text, Unparsed, Words
from skill_eval.models.file_model import FileModel, InFile
from skill_eval.models.located import from_file
from skill_eval.models.script import Script
from skill_eval.settings import Settings
from skill_eval.system import shell

DEFAULT_KEYS = ("samples", "timeout", "parallel", "model", "runner", "runner_config", "retry")
"""What an eval inherits from the suite's `defaults`."""
_OLD_KEYS = {"treatments": "variants", "correctness": "verify"}
_DEFAULT_TIMEOUT_S = 3600.0  # skival has no limit, and a trial needs one.
_GIT_RESTORE = re.compile(r"git (checkout( HEAD)? \.|restore \.|reset( HEAD)?|clean( \.)?|stash)")


def _negative_as_zero(node: Node) -> Node | int:
    return 0 if node.text.startswith("-") else node


class Compare(FileModel):
    unknown_keys = "error"
    ignored = ("weight",)

    enabled: bool = True
    criteria: Some[Words] = ()
    model: Words | None = None
    max_chars: Annotated[Count, from_file(_negative_as_zero)] = 4000
    """0 or less sets no limit."""


class Hooks(FileModel):
    unknown_keys = "error"

    before: Text = ""
    reset: Text = ""
    after: Text = ""

    def setup(self, paths: EvalPaths) -> tuple[Script, ...]:
        commands = [self.before.strip()]
        # A trial's fresh copy is restored already, and has no repository for git to work on.
        if not _only_restores_files(self.reset.strip()):
            commands.append(self.reset.strip())
        return tuple(paths.script(command) for command in commands if command)

    def teardown(self, paths: EvalPaths) -> tuple[Script, ...]:
        command = self.after.strip()
        return (paths.script(command),) if command else ()


class RunOptions(FileModel):
    """Parsed from an eval merged over the suite's defaults."""

    unknown_keys = "ignore"

    samples: PositiveCount | None = None
    timeout: Duration | None = None
    parallel: Count | None = None
    """Only validated: `--jobs` decides."""


class EvalHeading(FileModel):
    """What is enough to list an eval, in skival's old schema too."""

    unknown_keys: ClassVar[Literal["error", "ignore"]] = "ignore"

    id: Annotated[Words, InFile.REQUIRED] = ""
    name: Words | None = None
    prompt: Text = ""


class Eval(EvalHeading):
    unknown_keys = "error"
    ignored = tuple(sorted({*DEFAULT_KEYS, *INHERITED_KEYS} - {"prompt"}))  # Parsed once they are merged.

    dir: Fixture | None = None
    isolate: bool = False
    setup: Hooks | None = None
    verify: Many[Unparsed] = ()
    variants: Many[Unparsed] = ()
    matrix: Unparsed | None = None
    compare: Unparsed | None = None


@dataclass(frozen=True)
class SuiteOptions:
    """What each eval takes from its suite."""

    file: Path
    defaults: Node | None
    compare: Node | None
    judge_model: str | None


class EvalReader:
    """Makes a case of the eval at `node`."""

    def __init__(self, node: Node, suite: SuiteOptions, flags: Settings) -> None:
        self.node = node
        self.with_defaults = merge_layers(suite.defaults, node) if suite.defaults else node
        self.suite = suite
        self.flags = flags
        self.log = Diagnostics()
        self.private: list[Path] = []
        """Once read, the files to leave out of its workspace."""

    def read(self, default_id: str) -> Case:
        entry = self._parse()
        fields: dict[str, Any] = {"prompt": entry.prompt.strip()}
        if isinstance(entry, Eval):
            fields = self._read_body(entry) | self._read_run_options()
        identifier = entry.id or default_id
        # Commands find the suite's folder through the case's file, so an included eval names the suite file.
        is_included = self.node.document.path != self.suite.file
        return Case(
            id=identifier,
            name=entry.name or identifier,
            source=source(self.suite.file) if is_included else self.node.source,
            expect_skill=None,
            problems=self.log.problems,
            **fields,
        )

    def _parse(self) -> EvalHeading:
        """An `Eval`, unless it is in the old schema or is no mapping."""
        old_keys = [key for key in _OLD_KEYS if key in self.node.mapping]
        if old_keys:
            moves = " and ".join(f'"{key}" as a "{_OLD_KEYS[key]}" list' for key in old_keys)
            self.log.error(self.node, f"this eval is in skival's old schema. Rewrite {moves}.")
        model = EvalHeading if old_keys else Eval
        return model.parse(self.node, self.log, base=self.suite.file.parent) or EvalHeading()

    def _read_body(self, entry: Eval) -> dict[str, Any]:
        suite_dir = self.suite.file.parent
        fixture = entry.dir if self.node.get("dir") else suite_dir
        paths = EvalPaths(suite_dir, fixture or suite_dir, entry.isolate)

        reader = VariantReader(self.node, self.with_defaults, paths, self.flags, self.log)
        variants = reader.read(entry.variants, entry.matrix)
        if fixture == suite_dir:
            # The agent works among the suite's files, where a baseline could read the skill.
            self.private += reader.input_files

        if not entry.verify:
            self.log.error(self.node, 'nothing is verified. List at least one step under "verify".')
        assertions: list[Assertion] = []
        for step in entry.verify:
            assertions += read_step(step, paths, self.log)

        hooks = entry.setup or Hooks()
        setup, teardown = hooks.setup(paths), hooks.teardown(paths)
        has_probe = any(isinstance(assertion, Probe) for assertion in assertions)
        layers = [layer for layer in (self.suite.compare, entry.compare) if layer]
        return {
            "prompt": variants[0].prompt if variants else "",
            "fixture": fixture,
            "variants": variants,
            "assertions": tuple(assertions),
            "compare": read_compare(merge_layers(*layers), self.log) if layers else None,
            "setup": setup,
            "teardown": teardown,
            # Hooks and probes reach ports and services, which no copy of the folder keeps apart.
            "serial": bool(setup or teardown or has_probe),
        }

    def _read_run_options(self) -> dict[str, Any]:
        options = RunOptions.parse(self.with_defaults, self.log) or RunOptions()
        defaults: dict[str, Any] = {"timeout": _DEFAULT_TIMEOUT_S, "permission_mode": "acceptEdits"}
        if self.suite.judge_model:
            defaults["judge_model"] = self.suite.judge_model
        # As in skival, the flags for samples and time win over the file.
        given = self.flags.given()
        return {
            "trials": None if "trials" in given else options.samples,
            "timeout": None if "timeout" in given else options.timeout,
            "defaults": Settings.model_construct(**defaults),
        }


def read_compare(node: Node, log: Diagnostics) -> ComparativeJudging | None:
    """None if the block is empty, switched off or invalid."""
    compare = Compare.parse(node, log)
    if not (compare and compare.enabled and node.mapping):
        return None
    if not node.get("criteria"):
        log.note(missing_field(node, "criteria"))
    if not compare.criteria:
        return None
    return ComparativeJudging(
        criteria=compare.criteria, model=compare.model, max_chars=compare.max_chars or None
    )


def _only_restores_files(hook: str) -> bool:
    """Whether all that the hook does is ask git to undo changes to the folder."""
    for command in shell.parse(hook).commands:
        words = [word for word in command if not word.startswith("-")]
        if not _GIT_RESTORE.fullmatch(" ".join(words)):
            return False
    return True
