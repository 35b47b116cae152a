"""One entry of `evals`, as a case."""

from pathlib import Path
from typing import Any

from skill_eval.checks.network import Probe
from skill_eval.formats.skival.commands import Place, only_restores_files
from skill_eval.formats.skival.variants import SHARED_KEYS, merged, read_variants
from skill_eval.formats.skival.verify import read_steps
from skill_eval.loading.reading import Fields, Node, fixture, read, source
from skill_eval.models.script import Script
from skill_eval.models.suite import Case, ComparativeJudging
from skill_eval.settings import Settings

DEFAULT_KEYS = ("samples", "timeout", "parallel", "model", "runner", "runner_config", "retry")
_OLD_KEYS = {"treatments": "variants", "correctness": "verify"}
_MAX_CHARS = 4000
_NO_LIMIT_S = 3600.0


class Eval:
    def __init__(self, own: Fields, top: Fields, flags: Settings) -> None:
        self.own, self.top, self.flags, self.log = own, top, flags, own.log
        self.suite_file = top.node.document.path
        self.defaults = top.section("defaults")
        self.fields = Fields(merged(self.defaults.node, own.node), own.log)
        """The eval's own, over the suite's defaults."""
        self.private: list[Path] = []

    def case(self, fallback_id: str) -> Case:
        identifier = self.own.need("id", read.words, fallback_id)
        # Commands find the suite's folder through the case's file, so an included eval names the suite file.
        is_included = self.own.node.document.path != self.suite_file
        case = Case(
            id=identifier,
            name=self.own.get("name", read.words, identifier),
            source=source(self.suite_file) if is_included else self.own.node.source,
            prompt=self.own.get("prompt", read.text, "").strip(),
            expect_skill=None,
        )
        body = {} if self._is_outdated() else self._body()
        return case.model_copy(update={**body, "problems": self.log.problems})

    def _is_outdated(self) -> bool:
        old = [key for key in _OLD_KEYS if key in self.own.node.mapping]
        if old:
            moves = " and ".join(f'"{key}" as a "{_OLD_KEYS[key]}" list' for key in old)
            self.log.error(self.own.node, f"this eval is in skival's old schema. Rewrite {moves}.")
        return bool(old)

    def _body(self) -> dict[str, Any]:
        root = self.suite_file.parent
        folder = self.own.get("dir", lambda node: fixture(node, root)) if "dir" in self.own else root
        place = Place(root, folder or root, self.own.get("isolate", read.flag, False))
        variants, inputs = read_variants(self.own, self.fields.node, place, self.flags)
        # With no `dir` the agent works among the suite's files, where a baseline could read the skill.
        self.private += inputs if folder == root else []
        assertions = read_steps(self.own, place)
        setup, teardown = self._hooks(place)
        body = {
            "prompt": variants[0].prompt if variants else "",
            "fixture": folder,
            "variants": variants,
            "assertions": assertions,
            "compare": self._compare(),
            "setup": setup,
            "teardown": teardown,
            # Hooks and probes reach ports and services, which no copy of the folder keeps apart.
            "serial": bool(setup or teardown) or any(isinstance(each, Probe) for each in assertions),
            **self._limits(),
        }
        self.own.skip(*DEFAULT_KEYS, *SHARED_KEYS)
        self.own.finish("error")
        return body

    def _hooks(self, place: Place) -> tuple[tuple[Script, ...], tuple[Script, ...]]:
        hooks = self.own.section("setup")
        before, reset, after = (
            hooks.get(name, read.text, "").strip() for name in ("before", "reset", "after")
        )
        hooks.finish("error")
        setup = (before, "" if only_restores_files(reset) else reset)
        return tuple(map(place.script, filter(None, setup))), (place.script(after),) if after else ()

    def _limits(self) -> dict[str, Any]:
        """As in skival, the flags for samples and time win over the file."""
        self.fields.get("parallel", read.integer())
        samples = self.fields.get("samples", read.integer(1))
        timeout = self.fields.get("timeout", read.duration)
        defaults: dict[str, Any] = {"timeout": _NO_LIMIT_S, "permission_mode": "acceptEdits"}
        if judge := self.defaults.get("judge_model", read.words):
            defaults["judge_model"] = judge
        given = self.flags.given()
        return {
            "trials": None if "trials" in given else samples,
            "timeout": None if "timeout" in given else timeout,
            "defaults": Settings.model_construct(**defaults),
        }

    def _compare(self) -> ComparativeJudging | None:
        blocks = [node for fields in (self.top, self.own) if (node := fields.at("compare"))]
        return read_compare(Fields(merged(*blocks), self.log)) if blocks else None


def read_compare(block: Fields) -> ComparativeJudging | None:
    is_on = bool(block.node.mapping) and block.get("enabled", read.flag, True)
    criteria = (block.need if is_on else block.get)("criteria", read.some(read.words), ())
    model = block.get("model", read.words)
    limit = block.get("max_chars", _any_integer, _MAX_CHARS)
    block.skip("weight")
    block.finish("error")
    if not (is_on and criteria):
        return None
    return ComparativeJudging(criteria=criteria, model=model, max_chars=limit if limit > 0 else None)


def _any_integer(node: Node) -> int:
    return 0 if read.text(node).startswith("-") else read.integer()(node)
