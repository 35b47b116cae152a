"""For the demo and the tutorial: an agent that does what its skill says, and a judge that looks for phrases.

The agent keeps a convention only if the skill's text names it, so an edit to the skill changes the result.
"""

from collections.abc import Callable

from skill_eval.testing import Fail, Reply, Request, Say, Use, verdicts

SKILL_NAME = "tf-guide"

_CONVENTIONS = "references/conventions.md"

_FOR_EACH = 'for_each = toset(["orders", "invoices", "refunds"])'
_TAGS = 'owner = "payments", cost_center = "4100"'
_PUBLIC = "The `exports` bucket is readable by anyone: its ACL is `public-read`."
_UNTAGGED = "The bucket has no `cost_center` tag."
_SENSITIVE = "sensitive = true"
_DESCRIPTION = 'description = "The main database\'s password"'

# By a word of the criterion: the phrase that meets it.
_EVIDENCE = {
    "for_each": _FOR_EACH,
    "an owner": _TAGS,
    "public ACL": _PUBLIC,
    "is missing": _UNTAGGED,
    "sensitive": _SENSITIVE,
    "a description": _DESCRIPTION,
}
# By a word of the prompt.
_UNRELATED = {
    "418": "418 is \"I'm a teapot\", an April Fools' joke from 1998.",
    "minutes": "There are 210 minutes in three and a half hours.",
}


def _write_queues(guidance: str) -> list[Use | Say]:
    if "for_each" in guidance:
        lines = [_FOR_EACH, "name = each.key"]
    else:
        lines = ["count = 3", 'name = ["orders", "invoices", "refunds"][count.index]']
    if "cost_center" in guidance:
        lines.append(f"tags = {{ {_TAGS} }}")
    content = _block('resource "aws_sqs_queue" "this"', lines)
    return [Use("Write", {"file_path": "queues.tf", "content": content}), Say("I wrote `queues.tf`.")]


def _review(guidance: str) -> list[Use | Say]:
    rest = _UNTAGGED if "cost_center" in guidance else "The rest looks fine."
    return [Use("Read", {"file_path": "main.tf"}), Say(f"{_PUBLIC} {rest}")]


def _declare_password(guidance: str) -> list[Use | Say]:
    lines = ["type = string", _SENSITIVE]
    if "description" in guidance:
        lines.append(_DESCRIPTION)
    variable = _block('variable "db_password"', lines)
    return [Say(f"```hcl\n{variable}```")]


def _block(header: str, lines: list[str]) -> str:
    body = "".join(f"  {line}\n" for line in lines)
    return f"{header} {{\n{body}}}\n"


# By a word of the prompt.
_TASKS: dict[str, Callable[[str], list[Use | Say]]] = {
    "queues": _write_queues,
    "Review": _review,
    "password": _declare_password,
}


def knows_prompt(prompt: str) -> bool:
    return any(word in prompt for word in (*_TASKS, *_UNRELATED))


def knows_criterion(criterion: str) -> bool:
    return any(word in criterion for word in _EVIDENCE)


def script(request: Request) -> Reply:
    if request.schema:
        return verdicts(request, lambda criterion: _find_quote(criterion, request.text))
    for word, task in _TASKS.items():
        if word in request.prompt:
            steps = _steps(request, task)
            return steps[min(request.step, len(steps) - 1)]
    for word, reply in _UNRELATED.items():
        if word in request.prompt:
            return Say(reply)
    return Fail(400, "this prompt is not scripted")


def _steps(request: Request, task: Callable[[str], list[Use | Say]]) -> list[Use | Say]:
    if SKILL_NAME not in request.skills:
        return task("")
    guidance = request.text.partition("Base directory for this skill")[2]
    steps: list[Use | Say] = [Use("Skill", {"skill": SKILL_NAME})]
    if _CONVENTIONS in guidance:
        steps.append(Use("Read", {"file_path": f".claude/skills/{SKILL_NAME}/{_CONVENTIONS}"}))
    return steps + task(guidance)


def _find_quote(criterion: str, record: str) -> str | None:
    return next((quote for word, quote in _EVIDENCE.items() if word in criterion and quote in record), None)
