"""How a step ended, in every form that GitHub shows."""

from dataclasses import dataclass
from typing import Self

from skill_eval.errors import InputError, SkillEvalError
from skill_eval.github.annotations import annotate_problems, annotate_results
from skill_eval.github.workflow_commands import Annotation
from skill_eval.models.base import Problem
from skill_eval.models.results import Results
from skill_eval.reports import gfm, markdown, wording
from skill_eval.reports.text import clip
from skill_eval.runner import RunOutput

_SHORTEST_DETAILS = 100


@dataclass(frozen=True)
class Completed:
    """A step in which cases ran, whether or not they passed."""

    output: RunOutput
    problems: tuple[Problem, ...] = ()
    """Warnings about the files, and the errors of cases that were skipped."""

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
        lines = [f"{each.name}: {each.headline}" for each in self.results.suites if each.status != "passed"]
        title = f"skill-eval: {wording.verdict(self.results)}"
        return Annotation("error", "\n".join(lines) or "The run stopped early.", title)

    def markdown(self, name: str, limit: int, artifact_url: str | None) -> str:
        return markdown.render(self.results, name=name, limit=limit, artifact_url=artifact_url)


@dataclass(frozen=True)
class NotRun:
    """No case ran: there was no need or no key (`not-run`), or something was wrong (`error`)."""

    reason: str
    details: str = ""
    exit_code: int = 0
    problems: tuple[Problem, ...] = ()
    needs_comment: bool = True
    """If false, no comment is added. An earlier one is still replaced, since it would mislead."""

    @classmethod
    def from_error(cls, error: SkillEvalError) -> Self:
        if not isinstance(error, InputError):
            return cls("The run broke. This says nothing about the skill.", str(error), error.exit_code)
        reason = "The evals or the inputs need fixing. Nothing was spent."
        return cls(reason, str(error), error.exit_code, error.problems)

    @property
    def outputs(self) -> dict[str, str]:
        return {
            "status": "error" if self.exit_code else "not-run",
            **dict.fromkeys(("passed", "total", "cases-run"), "0"),
            **dict.fromkeys(("pass-rate", "results-path"), ""),
        }

    @property
    def annotations(self) -> list[Annotation]:
        return annotate_problems(self.problems)

    @property
    def verdict(self) -> Annotation:
        if self.exit_code:
            return Annotation("error", f"{self.reason}\n{self.details}".strip(), "skill-eval: could not run")
        return Annotation("notice", self.reason, "skill-eval: not run")

    def markdown(self, name: str, limit: int, artifact_url: str | None) -> str:
        mark, ending = ("⚠️", "could not run") if self.exit_code else ("⏭️", "not run")
        head = gfm.blocks(f"## {mark} {gfm.text(clip(name, 60))}: {ending}", gfm.text(self.reason))
        room = limit - len(head.encode()) - len("\n\n\n")
        details = self.details
        while details and len(gfm.fence(details).encode()) > room:
            details = clip(details, len(details) // 2) if len(details) > _SHORTEST_DETAILS else ""
        return gfm.blocks(head, gfm.fence(details) if details else "") + "\n"


Conclusion = Completed | NotRun
