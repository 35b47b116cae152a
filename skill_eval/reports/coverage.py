"""Coverage in the terminal, and the sentences that its page shares."""

import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import TextIO

from skill_eval.english import join_names, pluralize
from skill_eval.models.coverage import Coverage, FileCoverage, Rule, RuleObservation, SectionEffect
from skill_eval.models.document import shown
from skill_eval.reports import figures
from skill_eval.reports.screen import Screen
from skill_eval.reports.tables import Table
from skill_eval.reports.text import start_of
from skill_eval.reports.trial_names import out_option

NOT_DETECTED = (
    '"Not detected" means that these trials did not show an effect. The effect may be small, another section '
    "may make up for it, or no case may test it."
)
_MOST_SHOWN = 10


def headline(coverage: Coverage) -> str:
    parts = []
    tested, undecided = len(coverage.tested_rules), len(coverage.undecided_rules)
    rules = pluralize(len(coverage.rules), "rule")
    if coverage.rules_error:
        parts.append("its rules could not be listed")
    elif not coverage.rules:
        parts.append("no rule was found in SKILL.md")
    elif undecided == len(coverage.rules):
        parts.append(f"it is unknown whether the evals test its {rules}")
    elif undecided:
        parts.append(f"the evals test at least {tested} of {rules} ({undecided} unknown)")
    else:
        parts.append(f"the evals test {tested} of {rules} ({figures.share(tested / len(coverage.rules))})")
    if coverage.files:
        parts.append(_count_files(coverage.files))
    return f"{coverage.suite}: {'; '.join(parts)}"


def _count_files(files: Sequence[FileCoverage]) -> str:
    opened = sum(file.status == "opened" for file in files)
    unknown = sum(file.status == "unknown" for file in files)
    total = pluralize(len(files), "file")
    if unknown == len(files):
        return f"the use of its {total} is unknown"
    return f"trials opened {opened} of {total}" + (f" ({unknown} unknown)" if unknown else "")


def describe_file(file: FileCoverage) -> str:
    if file.status == "opened":
        return f"Opened or run in {pluralize(file.opened_in or 0, 'trial')}."
    sentences = [file.why_unknown or "Never opened or run."]
    if file.failed_in:
        sentences.append(
            f"It was tried in {pluralize(file.failed_in, 'trial')}, and the call failed or was refused."
        )
    return " ".join(sentences)


def name_trial(coverage: Coverage, observation: RuleObservation) -> str:
    return f"{coverage.suite}/{observation.case}" + (
        f" #{observation.index + 1}" if observation.index else ""
    )


def describe_breaches(rule: Rule) -> str:
    broken = sum(not each.followed for each in rule.observations)
    return f"Broken in {broken} of {pluralize(len(rule.observations), 'trial')}"


def name_section(section: SectionEffect) -> str:
    first = start_of(section.heading, 60)
    more = len(section.headings) - 1
    return f"{first} (and {more} more)" if more > 0 else first


def name_verdict(section: SectionEffect) -> str:
    if section.verdict == "matters":
        return "matters: it hurts" if section.hurts else "matters"
    return "not detected" if section.verdict else "no verdict"


def sections_table(coverage: Coverage) -> Table:
    rows = [
        [
            name_section(section),
            f"{section.line}-{section.last_line}",
            figures.whole(section.tokens),
            figures.points(section.effect),
            figures.p_value(section.adjusted_p_value),
            name_verdict(section),
        ]
        for section in coverage.sections
    ]
    columns = ["Section", "Lines", "Tokens", "Effect (points)", "Corrected p", "Verdict"]
    return Table("Sections", columns, rows, [False, True, True, True, True, False])


def describe_ablation(coverage: Coverage) -> list[str]:
    ablation = coverage.ablation
    if ablation is None:
        return []
    sentences = [
        f"Screened in {pluralize(ablation.scored, 'trial')} of {pluralize(len(ablation.cases), 'case')}."
    ]
    if any(section.verdict == "not-detected" for section in coverage.sections):
        sentences[0] += f" {NOT_DETECTED}"
    if trimmed := ablation.trimmed:
        comparison = trimmed.comparison
        sentences.append(
            f"Without the {pluralize(len(trimmed.removed), 'section')} not seen to help, SKILL.md is about "
            f"{trimmed.tokens_saved:,} of {ablation.tokens:,} tokens shorter. On fresh trials, {comparison.sentence}"
        )
        if trimmed.largest_loss:
            loss = figures.points(trimmed.largest_loss).lstrip("+")
            sentences.append(f"A loss of up to {loss} points in those cases is not ruled out.")
        elif trimmed.largest_loss is not None:
            sentences.append("A loss in those cases is ruled out, at 95% confidence.")
    elif all(section.verdict for section in coverage.sections):
        sentences.append("Every section helps, so there is nothing to trim.")
    return sentences


def describe_effort(coverage: Coverage) -> str:
    trials = coverage.trials
    counts = {
        "reused": trials.reused,
        "with an error": trials.errors,
        "without the skill loaded": trials.not_loaded,
        "out of time or turns": trials.unfinished,
    }
    parts = [
        pluralize(trials.total, "trial"),
        *(f"{count} {what}" for what, count in counts.items() if count),
    ]
    if ablation := coverage.ablation:
        fresh = ablation.trimmed.trials if ablation.trimmed else 0
        parts.append(f"and {ablation.trials + fresh} for the ablation")
    cost = figures.dollars(coverage.spent.cost_usd)
    return f"{', '.join(parts)} · {'cost unknown' if coverage.spent.cost_usd is None else cost}"


def show(coverage: Coverage, file: Path, page: Path | None, stream: TextIO, *, verbose: bool = False) -> None:
    """`file` is the skill's `SKILL.md`."""
    screen = Screen(stream)
    screen.heading(headline(coverage))
    if coverage.rules_error:
        screen.say(coverage.rules_error, "yellow")
    for title, lines in _list_gaps(coverage, shown(file).as_posix()).items():
        if len(lines) > _MOST_SHOWN + 1 and not verbose:
            lines[_MOST_SHOWN:] = [f"and {len(lines) - _MOST_SHOWN} more, on the page or with --verbose"]
        screen.section(title, lines)
    if coverage.sections:
        screen.table(sections_table(coverage))
    screen.paragraph(describe_ablation(coverage))
    screen.paragraph(coverage.notes, "yellow")
    screen.paragraph([describe_effort(coverage)], "dim")
    if page:
        screen.path("Page: ", shown(page))
        if coverage.unexercised_rules or coverage.unchecked_rules or coverage.unopened_files:
            command = shlex.join(["skill-eval", "init", shown(file.parent).as_posix(), "--generate"])
            screen.say_unwrapped(f"To draft cases for the gaps: {command}{out_option(page.parent)}")


def _list_gaps(coverage: Coverage, file: str) -> dict[str, list[str]]:
    def place(rule: Rule) -> str:
        return f"{file}:{rule.line}  {start_of(rule.text, 200)}"

    def cases(observations: Sequence[RuleObservation]) -> str:
        return join_names(dict.fromkeys(f"{coverage.suite}/{each.case}" for each in observations), 2)

    broken = []
    for rule in coverage.broken_rules:
        breaches = [each for each in rule.observations if not each.followed]
        broken.append(f"{place(rule)} ({describe_breaches(rule).lower()}: {cases(breaches)})")
    unknown: dict[str, list[str]] = {}
    for each in coverage.files:
        if each.status == "unknown":
            unknown.setdefault(describe_file(each), []).append(each.path)
    seen_in_part = [rule for rule in coverage.undecided_rules if coverage.trials.read]
    return {
        "Broken rules": broken,
        "Never exercised: add a case": list(map(place, coverage.unexercised_rules)),
        "No assertion would notice a breach: add one": [
            f"{place(rule)} (in {cases(rule.observations)})" for rule in coverage.unchecked_rules
        ],
        "Not seen to be tested, in the trials that could be read": list(map(place, seen_in_part)),
        "Files never opened or run": [
            f"{each.path}: {describe_file(each)}" if each.failed_in else each.path
            for each in coverage.unopened_files
        ],
        "Files whose use is unknown": [f"{join_names(paths, 3)}: {why}" for why, paths in unknown.items()],
    }
