"""A check for skill-eval. In a case: `- has_headings: [Added, Fixed]`."""

import re

import skill_eval


class HasHeadings(skill_eval.Check):
    """The output has these Markdown headings."""

    headings: list[str]
    in_order: bool = False

    def describe(self) -> str:
        order = ", in this order" if self.in_order else ""
        return f"The output has the headings {', '.join(self.headings)}{order}"

    def evaluate(self, context: skill_eval.CheckContext) -> skill_eval.CheckResult:
        found = [heading.strip() for heading in re.findall(r"(?m)^#+ (.+)", context.output)]
        missing = [heading for heading in self.headings if heading not in found]
        if missing:
            return skill_eval.CheckResult(False, f"it lacks {', '.join(missing)}")
        places = [found.index(heading) for heading in self.headings]
        if self.in_order and places != sorted(places):
            return skill_eval.CheckResult(False, f"their order is {', '.join(found)}")
        return skill_eval.CheckResult(True, "it has them all")
