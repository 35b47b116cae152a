"""The demo's script: an agent that follows the skill when it has it, and a judge that looks for set phrases."""

from skill_eval.testing import Reply, Request, Say, Use, verdicts

_READ_SKILL = [
    Use("Skill", {"skill": "tf-guide"}),
    Use("Read", {"file_path": ".claude/skills/tf-guide/references/conventions.md"}),
]

_QUEUES_GUIDED = """\
resource "aws_sqs_queue" "this" {
  for_each = toset(["orders", "invoices", "refunds"])
  name     = each.key
  tags     = { owner = "payments", cost_center = "4100" }
}
"""
_QUEUES_UNGUIDED = """\
resource "aws_sqs_queue" "this" {
  count = 3
  name  = ["orders", "invoices", "refunds"][count.index]
}
"""
_PUBLIC = "The `exports` bucket is readable by anyone: its ACL is `public-read`."
_VARIABLE = '```hcl\nvariable "db_password" {{\n  type      = string\n  sensitive = true\n{}}}\n```'

# By a word of the prompt: the steps with the skill, and those without it.
_STEPS: dict[str, tuple[list[Use | Say], list[Use | Say]]] = {
    "queues": (
        [
            *_READ_SKILL,
            Use("Write", {"file_path": "queues.tf", "content": _QUEUES_GUIDED}),
            Say(
                "I wrote `queues.tf`. The queues are keyed by name, so removing one leaves the others alone."
            ),
        ],
        [Use("Write", {"file_path": "queues.tf", "content": _QUEUES_UNGUIDED}), Say("I wrote `queues.tf`.")],
    ),
    "Review": (
        [
            *_READ_SKILL,
            Use("Read", {"file_path": "main.tf"}),
            Say(f"Two things to fix:\n\n1. {_PUBLIC}\n2. The bucket has no `cost_center` tag."),
        ],
        [Use("Read", {"file_path": "main.tf"}), Say(f"{_PUBLIC} The rest looks fine.")],
    ),
    "password": (
        [*_READ_SKILL, Say(_VARIABLE.format('\n  description = "The main database\'s password"\n'))],
        [Say(_VARIABLE.format(""))],
    ),
}
_UNRELATED = Say("418 is \"I'm a teapot\", an April Fools' joke from 1998.")

# By a word of the criterion: the phrase that meets it.
_EVIDENCE = {
    "for_each": 'for_each = toset(["orders", "invoices", "refunds"])',
    "an owner": 'owner = "payments", cost_center = "4100"',
    "public ACL": _PUBLIC,
    "is missing": "The bucket has no `cost_center` tag.",
    "sensitive": "sensitive = true",
    "a description": 'description = "The main database\'s password"',
}


def script(request: Request) -> Reply:
    if request.schema:
        return verdicts(request, lambda criterion: _find_quote(criterion, request.text))
    for word, (guided, unguided) in _STEPS.items():
        if word in request.prompt:
            steps = guided if "tf-guide" in request.skills else unguided
            return steps[min(request.step, len(steps) - 1)]
    return _UNRELATED


def _find_quote(criterion: str, record: str) -> str | None:
    return next((quote for word, quote in _EVIDENCE.items() if word in criterion and quote in record), None)
