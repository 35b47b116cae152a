"""JSON Schemas of the files as authors write them, for editors. The loader forgives more than these do."""

from typing import Any, get_args

from skill_eval.models.config import PluginPart
from skill_eval.models.fields import PermissionMode, Profile
from skill_eval.settings import FLAGS_ONLY, Settings

Schema = dict[str, Any]

_DRAFT = "https://json-schema.org/draft/2020-12/schema"
_TEXT: Schema = {"type": "string"}
_SCALAR: Schema = {"type": ["string", "number", "boolean"]}
_AMOUNT: Schema = {"type": ["number", "string"]}
_FLAG: Schema = {"type": "boolean"}
_COUNT: Schema = {"type": "integer", "minimum": 0}
_DATA: Schema = {"type": "object"}
_OUTPUT: Schema = {"type": ["string", "number", "boolean", "object", "array"]}


def _either(*schemas: Schema) -> Schema:
    return {"anyOf": list(schemas)}


def _many(entry: Schema) -> Schema:
    return _either({"type": "array", "items": entry}, entry)


def _named(value: Schema) -> Schema:
    return {"type": "object", "additionalProperties": value}


def _fields(*required: str, **fields: Schema) -> Schema:
    schema = {"type": "object", "properties": fields, "additionalProperties": False}
    return schema | {"required": list(required)} if required else schema


def _about(schema: Schema, description: str) -> Schema:
    return {"description": description, **schema}


def _defined(name: str) -> Schema:
    return {"$ref": f"#/$defs/{name}"}


_TEXTS = _defined("texts")
_VARIANTS = _either({"type": "array", "items": _defined("variant")}, _named(_defined("variant")))
_SHARED_DEFINITIONS = {"texts": _many(_SCALAR)}
_COMMON = {"id": _SCALAR, "name": _SCALAR, "weight": {"type": "number", "minimum": 0}, "compared": _FLAG}
_TOOLS = _many(
    _either(_TEXT, _fields("tool", tool=_TEXT, input_match=_TEXT, input_breaks={"type": "object"}))
)
_LITERALS = {"text": _TEXTS, "ignore_case": _FLAG}
_PATTERNS = {"pattern": _TEXTS, "ignore_case": _FLAG, "count": _COUNT}
_TARGET = {"target": {"enum": ["output", "trace", "created_paths", "mock_calls"]}}
_CHECK_FIELDS: dict[str, dict[str, Schema]] = {
    "output_contains": _LITERALS,
    "output_not_contains": _LITERALS,
    "output_matches": _PATTERNS | _TARGET,
    "output_not_matches": _PATTERNS | _TARGET,
    "output_set": {"equals": _TEXTS, "pattern": _TEXT},
    "output_length": {"min": _COUNT, "max": _COUNT},
    "output_min_length": {"min": _COUNT},
    "output_max_length": {"max": _COUNT},
    "agent_exits_ok": {"expected": {"const": True}},
    "file_exists": {"path": _TEXTS, "exists": _FLAG, "created": _FLAG},
    "file_not_exists": {"path": _TEXTS, "created": _FLAG},
    "file_contains": _LITERALS | {"path": _TEXT},
    "file_not_contains": _LITERALS | {"path": _TEXT},
    "file_matches": _PATTERNS | {"path": _TEXT},
    "file_not_matches": _PATTERNS | {"path": _TEXT},
    "json_schema": {"schema": _either(_DATA, _TEXT), "path": _TEXT},
    "json_value": {"equals": {}, "path": _TEXT, "at": _TEXT},
    "unchanged": {"path": _TEXTS},
    "command": {
        "run": _SCALAR,
        "exit": _either(_COUNT, {"enum": ["nonzero", "any"]}),
        "stdin": {"const": "output"},
        "stdout_contains": _SCALAR,
        "timeout": _AMOUNT,
    },
    "tool_used": {"tool": _TOOLS, "input_match": _TEXT, "min": _COUNT, "max": _COUNT},
    "tool_not_used": {"tool": _TOOLS, "input_match": _TEXT},
    "tool_order": {"tool": _TOOLS},
    "http": {"url": _TEXT, "method": _TEXT, "status": _COUNT, "body_contains": _SCALAR, "timeout": _AMOUNT},
    "tcp": {"port": _AMOUNT, "host": _TEXT, "timeout": _AMOUNT},
    "validation_scripts": {"scripts": _TEXTS, "artifacts": _TEXTS, "discarded": _TEXTS, "context": _DATA}
    | dict.fromkeys(("folder", "data", "context_file", "results_file"), _TEXT)
    | {"timeout": _AMOUNT},
    "scorecard": {"profile": {"enum": list(get_args(Profile))}, "require_skills": _FLAG, "control": _FLAG}
    | dict.fromkeys(("required_skills", "expected_artifacts", "node_order", "node_skills"), _TEXTS),
    "judge": {"text": _TEXTS},
}
"""The first field of each is the one that a value alone stands for."""

_FILE = _fields(
    "path", path=_TEXT, named=_FLAG, content=_either(_OUTPUT, {"type": "null"}), **{"from": _TEXT}
)
_PROGRAM = _fields(
    "argv",
    argv=_TEXTS,
    prompt_via={"enum": ["stdin", "env", "arg-file"]},
    prompt_env=_TEXT,
    events_path=_TEXT,
    aliases=_named(_TEXT),
    exit_is_result=_FLAG,
)
_CONDITIONS = {
    "agent": _about(_TEXT, "A built-in agent, or one that a plugin adds."),
    "agent_options": _about(_DATA, "Options that only this agent knows. Its adapter validates them."),
    "program": _about(_either(_TEXTS, _PROGRAM), "What the command agent runs."),
    "model": _about(_TEXT, "The agent's model."),
    "system_prompt": _about(_TEXT, "Added to the agent's own."),
    "max_turns": _about(_COUNT, "An agent that takes more has failed."),
    "max_budget_usd": _about(_AMOUNT, "An agent that spends more has failed."),
    "fixture": _about(_TEXT, "A folder, relative to this file, copied fresh for each trial."),
    "files": _about(_either(_many(_either(_TEXT, _FILE)), _named(_SCALAR)), "Put in the workspace first."),
    "env": _about(_named(_SCALAR), "Variables for the agent, setup and checks."),
    "agent_env": _about(_named(_SCALAR), "Variables for the agent alone."),
    "plugins": _about(_TEXTS, "Plugin folders to load."),
    "config_dir": _about(_TEXT, "A folder copied in as the agent's user-level configuration."),
    "mcp_config": _about(_either(_DATA, _TEXT), "MCP servers, or the file that lists them."),
    "allowed_tools": _about(_TEXTS, "Tools to grant, such as Bash(kubectl get:*). [] grants none."),
    "disallowed_tools": _about(_TEXTS, "Tools to deny. Deny lists add up."),
    "only_tools": _about(_TEXTS, "Built-in tools outside this list do not exist for the agent."),
    "permission_mode": {"enum": list(get_args(PermissionMode))},
    "wants_shell": _about(
        _either(_FLAG, {"const": "auto"}),
        "Grant Bash where a sandbox or container confines it. auto runs elsewhere too.",
    ),
}
_PLUGIN_PART: Schema = {"enum": list(get_args(PluginPart))}


def _check() -> Schema:
    forms = {
        name: _either(next(iter(fields.values())), _fields(**fields | _COMMON))
        for name, fields in _CHECK_FIELDS.items()
    }
    beside: dict[str, Schema] = {name: {} for fields in _CHECK_FIELDS.values() for name in fields}
    return _either({"enum": ["agent_exits_ok", "scorecard"]}, _fields(**beside | _COMMON | forms))


def _criteria() -> Schema:
    texts = dict.fromkeys(("description", "text", "pass_if", "fail_if", "context", "judge_model"), _SCALAR)
    return _many(_either(_SCALAR, _fields(**_COMMON | texts, scaled=_FLAG)))


def _stage() -> dict[str, Schema]:
    rule = _fields(args=_TEXTS, stdout=_OUTPUT, stdout_file=_TEXT, stderr=_OUTPUT, exit=_COUNT)
    phrases = _many(_either(_SCALAR, _fields("pattern", pattern=_TEXT)))
    user = {"replies": _TEXTS, "max_turns": _COUNT}
    user |= dict.fromkeys(("done_when", "not_done_when", "asks_when"), phrases)
    user |= dict.fromkeys(("persona", "instructions", "instructions_file", "continue_prompt"), _TEXT)
    user |= dict.fromkeys(("default_reply", "restart_marker"), _TEXT)
    tool = {"server": _TEXT, "tool": _TEXT, "result": _OUTPUT, "description": _TEXT, "error": _FLAG}
    tool |= {"input_schema": _DATA, "files": _named(_TEXT), "with_plugin": _FLAG}
    return {
        "setup": _about(_TEXTS, "Shell commands that run in the workspace before the agent."),
        "teardown": _about(_TEXTS, "Shell commands that run after the checks."),
        "mocks": _about(_named(_many(_either(_TEXT, rule))), "Stand-in commands. The first match answers."),
        "mcp_mocks": _many(_fields("server", "tool", "result", **tool)),
        "user": _about(_either(_TEXTS, _fields(**user)), "The other side of a conversation."),
        "solution": _about(_either(_TEXT, _fields(output=_OUTPUT, run=_TEXT)), "A right answer, for prove."),
        "compare": _either(_TEXTS, _fields("criteria", criteria=_TEXTS, model=_TEXT, max_chars=_COUNT)),
        "container": _either(_TEXT, _fields("dockerfile", dockerfile=_TEXT, context=_TEXT)),
    }


def _variant(**more: Schema) -> Schema:
    skill = _about({"type": ["string", "boolean", "null"]}, "Another skill's folder, or none.")
    own = {"name": _SCALAR, "skill": skill, "companions": _TEXTS, "notes": {}}
    own |= dict.fromkeys(("overlay", "path", "prompt"), _TEXT)
    return _either(_TEXT, {"type": "null"}, _fields(**own | _CONDITIONS | more))


def case_schema() -> Schema:
    fields = {
        **dict.fromkeys(("id", "name", "category"), _SCALAR),
        **dict.fromkeys(("prompt_file", "history", "judge_model", "expected_output"), _TEXT),
        **dict.fromkeys(("tags", "ignore", "read_only_dirs"), _TEXTS),
        "plugin_parts": _about(
            _either(_PLUGIN_PART, {"type": "array", "items": _PLUGIN_PART}),
            "What else to load from the skill's plugin.",
        ),
        "prompt": _about(_SCALAR, "What the user types."),
        "criteria": _about(_defined("criteria"), "Statements for the judge, each pass or fail."),
        "grading": _fields(rubric=_defined("criteria"), pass_threshold=_AMOUNT),
        "checks": _about(_many(_defined("check")), "Deterministic checks, beside criteria or alone."),
        "expect_skill": _about(_either(_FLAG, {"const": "any"}), "Whether the skill should trigger."),
        "activation": _about({"enum": ["natural", "forced"]}, "Whether the agent must choose the skill."),
        "timeout": _about(_AMOUNT, "The agent's time: seconds, or 2m."),
        "trials": _COUNT,
        "pass_threshold": _about(_AMOUNT, "The weighted share of assertions at which a trial passes."),
        "min_pass_share": _about(_AMOUNT, "The share of trials that must pass."),
        "required": _about(_FLAG, "This case failing fails the gate."),
        "serial": _about(_FLAG, "Run alone, as for a fixed port or path."),
        "requires": _about(_TEXTS, "Programs that must exist."),
        "network": _about(_TEXTS, "Hosts that the sandbox lets through."),
        "variants": _about(_VARIANTS, "This case's own versions of the suite's variants."),
        "skill": _about(_TEXT, "The skill that it tests, in a folder of evals that several share."),
        "notes": _about({}, "For authors; sent to no model."),
    }
    prompted = [{"required": ["prompt"]}, {"required": ["prompt_file"]}]
    case = _fields(**fields | _CONDITIONS | _stage()) | {"anyOf": prompted}
    cases = {"type": "array", "items": _defined("case")}
    listed = {"type": "object", "properties": {"cases": cases}, "required": ["cases"]}
    shapes = _either(_defined("case"), cases, listed)
    definitions = {"case": case, "check": _check(), "criteria": _criteria(), **_SHARED_DEFINITIONS}
    definitions["variant"] = _variant(criteria=fields["criteria"], checks=fields["checks"])
    return {"$schema": _DRAFT, "title": "skill-eval case", "$defs": definitions, **shapes}


def settings_schema() -> Schema:
    model = Settings.model_json_schema()
    options = {name: option for name, option in model["properties"].items() if name not in FLAGS_ONLY}
    options |= {name.replace("_", "-"): option for name, option in options.items()}
    options["variants"] = _about(_VARIANTS, "What to compare. The first is the baseline.")
    options["private"] = _about(_TEXTS, "Paths left out of any fixture, skill or plugin that holds them.")
    return {
        "$schema": _DRAFT,
        "title": "eval-config.yaml",
        "$defs": {**model.get("$defs", {}), "variant": _variant(), **_SHARED_DEFINITIONS},
        **_fields(**options),
    }
