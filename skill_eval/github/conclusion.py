"""How a step ended, in every form that GitHub shows."""

from dataclasses import dataclass, replace
from typing import Self

from skill_eval.analysis.eval_changes import check_eval_changes
from skill_eval.errors import EXIT_CODES, InputError, SkillEvalError
from skill_eval.github.annotations import annotate_problems, annotate_results
from skill_eval.github.workflow_commands import Annotation
from skill_eval.models.base import Problem
from skill_eval.models.eval_changes import EvalChanges
from skill_eval.models.gate import GateResult
from skill_eval.models.results import Results
from skill_eval.reports import gfm, markdown
from skill_eval.reports.eval_changes import count_changes, headline, list_changes, list_first_changes
from skill_eval.reports.headline import headline as run_headline
from skill_eval.reports.names import VariantNames
from skill_eval.reports.text import clip
from skill_eval.runner import RunOutput

_SHORTEST_DETAILS = 100
_THE_CHANGE = "this PR"


@dataclass(frozen=True)
class Completed:
    """A step in which cases ran, whether or not they passed."""

    output: RunOutput
    problems: tuple[Problem, ...] = ()
    """Warnings about the files, and the errors of cases that were skipped."""
    pull_request: bool = False
    flaky: markdown.CaseNotes | None = None
    """The cases that are flaky on the default branch."""

    @property
    def names(self) -> VariantNames:
        return VariantNames.for_action(self.results, pull_request=self.pull_request)

    @property
    def results(self) -> Results:
        return self.output.results

    @property
    def exit_code(self) -> int:
        return self.output.exit_code

    @property
    def outputs(self) -> dict[str, str]:
        results = self.results
        return {
            "status": results.status,
            "pass-rate": "" if results.pass_rate is None else f"{results.pass_rate:.1f}",
            "passed": str(results.passed),
            "total": str(results.total),
            "cases-run": str(results.totals.cases_run),
            "results-path": str(self.output.out.absolute() / "results.json"),
        }

    @property
    def annotations(self) -> list[Annotation]:
        warnings = [Annotation("warning", message) for message in self.output.warnings]
        return warnings + annotate_results(self.results) + annotate_problems(self.problems)

    @property
    def verdict(self) -> Annotation | None:
        """Why the job fails, also where no single case is to blame."""
        if not self.exit_code:
            return None
        lines = []
        for suite in self.results.suites:
            if suite.status != "passed":
                lines.append(f"{suite.name}: {self.names.reword(suite.headline, suite)}")
        lines += list_first_changes(self.results.eval_changes, only_weakening=True)
        title = f"skill-eval: {run_headline(self.results, self.names)}"
        return Annotation("error", "\n".join(lines) or "The run stopped early.", title)

    def markdown(self, name: str, limit: int, artifact_url: str | None) -> str:
        return markdown.render(
            self.results,
            name=name,
            limit=limit,
            artifact_url=artifact_url,
            names=self.names,
            case_notes=self.flaky,
        )


@dataclass(frozen=True)
class NotRun:
    """No case ran: there was no need or no key (`not-run`), or something was wrong (`error`)."""

    reason: str
    details: str = ""
    exit_code: int = 0
    problems: tuple[Problem, ...] = ()
    needs_comment: bool = True
    """If false, no comment is added. An earlier one is still replaced, since it would mislead."""
    eval_changes: EvalChanges | None = None
    gate: GateResult | None = None
    """Set if the changes to the evals keep the step from passing, which needs no case to run."""

    @classmethod
    def from_error(cls, error: SkillEvalError) -> Self:
        if not isinstance(error, InputError):
            return cls("The run broke. This says nothing about the skill.", str(error), error.exit_code)
        reason = "The evals or the inputs need fixing. Nothing was spent."
        return cls(reason, str(error), error.exit_code, error.problems)

    def with_gate(self) -> Self:
        """A change that deletes a suite leaves nothing to run, and must not go unremarked for that."""
        changes = self.eval_changes.changes if self.eval_changes else ()
        if self.exit_code or not changes:
            return self
        gate = next(iter(check_eval_changes(changes)), None)
        needs_comment = self.needs_comment or bool(gate) or any(each.action != "unread" for each in changes)
        exit_code = EXIT_CODES[gate.status] if gate else 0
        return replace(self, gate=gate, exit_code=exit_code, needs_comment=needs_comment)

    @property
    def text(self) -> str:
        lines = [self.gate.sentence if self.gate else "", self.reason, self.details]
        if changes := list_first_changes(self.eval_changes):
            lines += [count_changes(self.eval_changes, _THE_CHANGE), *changes]
        return "\n".join(filter(None, lines))

    @property
    def outputs(self) -> dict[str, str]:
        status = "error" if self.exit_code else "not-run"
        return {
            "status": self.gate.status if self.gate else status,
            **dict.fromkeys(("passed", "total", "cases-run"), "0"),
            **dict.fromkeys(("pass-rate", "results-path"), ""),
        }

    @property
    def annotations(self) -> list[Annotation]:
        return annotate_problems(self.problems)

    @property
    def verdict(self) -> Annotation:
        if self.gate:
            return Annotation("error", self.text, f"skill-eval: {self.gate.status}")
        if self.exit_code:
            return Annotation("error", self.text, "skill-eval: could not run")
        if list_changes(self.eval_changes, only_weakening=True):
            return Annotation("warning", self.text, "skill-eval: not run")
        return Annotation("notice", self.reason, "skill-eval: not run")

    def markdown(self, name: str, limit: int, artifact_url: str | None) -> str:
        mark, ending = ("⚠️", "could not run") if self.exit_code else ("⏭️", "not run")
        reason = self.reason
        if self.gate:
            mark, ending = gfm.MARKS[self.gate.status], self.gate.status
            reason = f"{self.gate.sentence} {reason}"
        elif not self.exit_code and (weakened := headline(self.eval_changes)):
            mark, ending = "⚠️", f"not run, and {weakened}"
        head = gfm.blocks(f"## {mark} {gfm.text(clip(name, 60))}: {ending}", gfm.text(reason))
        counts = gfm.text(count_changes(self.eval_changes, _THE_CHANGE))
        changes = gfm.blocks(counts, gfm.bullets(map(gfm.text, list_first_changes(self.eval_changes))))
        room = limit - len(head.encode()) - len("\n\n\n\n\n")
        changes = next((each for each in (changes, counts) if len(each.encode()) <= room // 2), "")
        room -= len(changes.encode())
        details = self.details
        while details and len(gfm.fence(details).encode()) > room:
            details = clip(details, len(details) // 2) if len(details) > _SHORTEST_DETAILS else ""
        return gfm.blocks(head, gfm.fence(details) if details else "", changes) + "\n"


Conclusion = Completed | NotRun
