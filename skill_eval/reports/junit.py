"""`junit.xml`: a test case for each case of the subject. An error is never a failure."""

from xml.etree.ElementTree import Element, SubElement, indent, tostring

from skill_eval.analysis.misses import comparable_base
from skill_eval.models.results import CaseResult, Results, SuiteResult
from skill_eval.reports import figures, findings, labels, wording
from skill_eval.reports.headline import headline
from skill_eval.reports.names import case_label
from skill_eval.reports.text import clip, escape_workflow_commands

_LONGEST_TEXT = 20_000
_COUNTED_TAGS = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}


def render(results: Results) -> str:
    root = Element("testsuites", name="skill-eval", time=f"{results.duration_s:.3f}")
    for suite in results.suites:
        _add_suite(root, suite, results)
    _add_unexplained_run(root, results)
    _set_counts(root)
    indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, encoding="unicode")}\n'


def _add(parent: Element, tag: str, text: str = "", /, **attributes: str) -> Element:
    # ElementTree would write control characters as they are, which no XML parser accepts.
    element = SubElement(
        parent, tag, {name: escape_workflow_commands(value) for name, value in attributes.items()}
    )
    element.text = escape_workflow_commands(clip(text, _LONGEST_TEXT)) or None
    return element


def _set_counts(element: Element) -> None:
    for attribute, tag in _COUNTED_TAGS.items():
        element.set(attribute, str(len(list(element.iter(tag)))))


def _add_suite(root: Element, suite: SuiteResult, results: Results) -> None:
    element = _add(root, "testsuite", name=suite.name)
    properties = _add(element, "properties")
    facts = {"status": suite.status, "pass_rate": figures.percent(suite.pass_rate), "subject": suite.subject}
    if models := wording.models(suite):
        facts["model"] = models
    for name, value in facts.items():
        _add(properties, "property", name=name, value=value)
    for case in suite.cases:
        _add_case(element, case, suite)
    for skipped in suite.skipped:
        test = _add(element, "testcase", classname=suite.name, name=skipped.id)
        _add(test, "skipped", message="; ".join(map(str, skipped.problems)))
    _add_unexplained_gate(element, suite)
    _add(element, "system-out", "\n".join([*wording.caveats(results), *wording.lead(suite)]))
    _set_counts(element)


def _add_case(parent: Element, case: CaseResult, suite: SuiteResult) -> None:
    trials = [trial for trial in case.trials if trial.variant == suite.subject]
    test = _add(parent, "testcase", classname=suite.name, name=case_label(case))
    test.set("file", escape_workflow_commands(case.source.file.as_posix()))
    if durations := [trial.duration_s for trial in trials if trial.duration_s is not None]:
        test.set("time", f"{sum(durations):.3f}")
    errors = list(
        dict.fromkeys(findings.describe_error(trial) for trial in trials if trial.status == "error")
    )
    if case.status == "error":
        _add(
            test, "error", "\n".join(errors), message=clip(errors[0], 300) if errors else "No trial was run."
        )
    elif case.status == "failed":
        failure = findings.failure(case, suite.subject, comparable_base(suite))
        refused = dict.fromkeys(
            findings.describe_refusal(each) for trial in trials for each in trial.refusals
        )
        body = "\n\n".join([*map(_describe_failed_assertion, failure.assertions), *refused])
        message = clip("; ".join(assertion.statement for assertion in failure.assertions), 300)
        _add(test, "failure", body, message=message, type=", ".join(failure.causes))
    if labelled := labels.list_labelled_in(case, suite):
        _add(test, "system-out", "\n".join(labelled))
    if errors and case.status != "error":
        _add(test, "system-err", "\n".join(errors))


def _describe_failed_assertion(assertion: findings.FailedAssertion) -> str:
    label = "Evidence" if assertion.verified else f"Evidence ({wording.UNVERIFIED})"
    evidence = f"{label}: {assertion.evidence}" if assertion.evidence else ""
    return "\n".join(filter(None, [assertion.title, assertion.reason, evidence]))


def _add_unexplained_gate(element: Element, suite: SuiteResult) -> None:
    """A gate can fail with every case passing, as under `--min-lift`. The file must not then look green."""
    if suite.status != "passed" and all(case.status == "passed" for case in suite.cases):
        test = _add(element, "testcase", classname=suite.name, name="gate")
        _add(test, "failure" if suite.status == "failed" else "error", message=suite.headline)


def _add_unexplained_run(root: Element, results: Results) -> None:
    """So can a run with every suite passing, as when a change deleted one under `--fail-on-weakened-evals`."""
    if results.status != "passed" and all(suite.status == "passed" for suite in results.suites):
        element = _add(root, "testsuite", name="skill-eval")
        test = _add(element, "testcase", classname="skill-eval", name="gate")
        _add(test, "failure" if results.status == "failed" else "error", message=headline(results))
        _set_counts(element)
