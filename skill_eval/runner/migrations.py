"""Brings a `run.json` of an earlier format up to date.

It works on plain JSON and imports no model, so that it means the same whatever becomes of them.
The wording and the lists here are those of format 1, and must not follow later changes.
"""

import hashlib
import json
from typing import Any

Json = dict[str, Any]

_ALWAYS_IGNORED = (
    *(".git", ".terraform", "node_modules", "__pycache__", ".pytest_cache"),
    *(".mypy_cache", ".ruff_cache", ".venv", ".DS_Store"),
)


def migrate_run(run: Json) -> Json:
    """Raises `KeyError`, `TypeError` or `ValueError` if it is damaged."""
    if run["format"] == 1:
        run = run | {"format": 2, "suites": [_suite(entry) for entry in run["suites"]]}
    return run


def _suite(entry: Json) -> Json:
    """Format 1 held the whole loaded suite under `suite`, with every field of its cases and checks."""
    suite = entry["suite"]
    skills: list[Json] = []
    return {name: value for name, value in entry.items() if name != "suite"} | {
        "name": suite["name"],
        "root": suite["root"],
        "subject": suite["subject"],
        "variants": [_variant(suite, variant) for variant in suite["variants"]],
        "cases": [_case(suite, case, skills) for case in suite["cases"]],
        "skills": skills,
        "settings": suite["settings"],
        "gates": _gates(suite["gate"]),
    }


def _gates(gate: Json) -> list[Json]:
    rules = []
    if gate["net_gain"] is not None:
        rules.append({"type": "net_gain", "options": gate["net_gain"]})
    limits = {name: limit for name, limit in gate.items() if name != "net_gain"}
    if any(limit is not None for limit in limits.values()):
        rules.append({"type": "quality_gates", "options": limits})
    return rules


def _under(case: Json, variant: Json) -> Json:
    """The case's own version of the variant, if it has one."""
    return next((own for own in case["variants"] if own["name"] == variant["name"]), variant)


def _variant(suite: Json, variant: Json) -> Json:
    versions = [variant, *(_under(case, variant) for case in suite["cases"])]
    has_skill = any(version["skill"] or version["plugins"] for version in versions)
    has_guidance = any(version["system_prompt"] or version["overlay"] for version in versions)
    return {"name": variant["name"], "has_skill": has_skill, "is_bare": not (has_skill or has_guidance)}


def _case(suite: Json, case: Json, skills: list[Json]) -> Json:
    settings = case["defaults"] | suite["settings"]
    variant_assertions, requested_models, configs = {}, {}, {}
    for declared in suite["variants"]:
        name, variant = declared["name"], _under(case, declared)
        requested_models[name] = _requested_model(case, variant, settings)
        if variant["assertions"] is not None:
            variant_assertions[name] = [_assertion(each) for each in variant["assertions"]]
        if name not in case["left_out"]:
            configs[name] = _config(case, variant, settings, skills)
    unchanged = (
        *("id", "name", "source", "prompt", "category", "expect_skill"),
        *("pass_threshold", "min_pass_share", "required", "trials", "left_out"),
    )
    return {name: case[name] for name in unchanged} | {
        "assertions": [_assertion(each) for each in case["assertions"]],
        "variant_assertions": variant_assertions,
        "default_judge_model": case["defaults"].get("judge_model"),
        "has_own_timeout": bool(case["timeout"]),
        "requested_models": requested_models,
        "configs": configs,
    }


def _requested_model(case: Json, variant: Json, settings: Json) -> str:
    variables = case["env"] | variant["env"] | case["agent_env"] | variant["agent_env"]
    choices = [
        variant["agent"] or case["agent"] or settings.get("agent", "claude-code"),
        variant["program"] or case["program"],
        variant["model"] or case["model"] or settings.get("model"),
        variant["skill"].get("model") if variant["skill"] else None,
        {name: value for name, value in variables.items() if "MODEL" in name.upper()},
    ]
    return hashlib.sha256(json.dumps(choices, sort_keys=True).encode()).hexdigest()[:16]


def _config(case: Json, variant: Json, settings: Json, skills: list[Json]) -> Json:
    def stated(name: str) -> Any:
        return case[name] if variant[name] is None else variant[name]

    def index_of(skill: Json) -> int:
        record = _skill(skill)
        if record not in skills:
            skills.append(record)
        return skills.index(record)

    plugins = stated("plugins") or []
    mocks = [mock for mock in case["mcp_mocks"] if plugins or not mock["with_plugin"]]
    return {
        "prompt": variant["prompt"],
        "skill": index_of(variant["skill"]) if variant["skill"] else None,
        "companions": [index_of(skill) for skill in variant["companions"]],
        "plugins": plugins,
        "overlay": variant["overlay"],
        "config_dir": stated("config_dir"),
        "ignore": [*_ALWAYS_IGNORED, *settings.get("ignore", ()), *case["ignore"]],
        "mcp_mocks": [[mock["server"], mock["tool"]] for mock in mocks],
        "default_shell": stated("wants_shell") == "auto",
    }


def _skill(skill: Json) -> Json:
    # The fields that are read with `get` were added while the format stayed 1.
    plugin = skill.get("plugin") or {}
    return {
        "name": skill["name"],
        "path": skill["path"],
        "text": skill["text"],
        "alias": skill.get("alias"),
        "model_invocable": skill["model_invocable"],
        "conditional": skill.get("conditional", False),
        "linked": [[file["source"], file["place"]] for file in skill.get("linked", ())],
        "plugin": plugin.get("name"),
        "plugin_skills_place": plugin.get("skills_place", ""),
    }


def _assertion(assertion: Json) -> Json:
    record = {name: assertion[name] for name in ("id", "type", "weight", "compared")}
    record["label"] = assertion["name"] or _describe(assertion)
    if assertion["type"] == "criterion":
        record["criterion"] = {name: assertion[name] for name in ("text", "scaled", "context", "judge_model")}
    return record


def _describe(check: Json) -> str:
    """Format 1 stored no label."""
    for describe in (_describe_output_check, _describe_file_check, _describe_tool_check, _describe_other):
        if (label := describe(check)) is not None:
            return label
    raise ValueError(f'format 1 has no assertion of type "{check["type"]}"')


def _describe_output_check(check: Json) -> str | None:
    match check["type"]:
        case "output_contains":
            return f"The output contains {_quoted(check['texts'])}"
        case "output_not_contains":
            return f"The output does not contain {_quoted(check['texts'])}"
        case "output_matches":
            targets = {"created_paths": "list of created files", "mock_calls": "list of mock calls"}
            return f"The {targets.get(check['target'], check['target'])} {_matches(check)}"
        case "output_set":
            names = ", ".join(check["equals"]) or "nothing"
            return f"The output names {names} and no other /{check['pattern']}/"
        case "output_length" if check["max"] is None:
            return f"The output has at least {check['min']} characters"
        case "output_length":
            return f"The output has {check['min']} to {check['max']} characters"
    return None


def _describe_file_check(check: Json) -> str | None:
    match check["type"]:
        case "file_exists" if check["created"]:
            return f"{check['path']} {'is' if check['exists'] else 'is not'} created"
        case "file_exists":
            return f"{check['path']} {'exists' if check['exists'] else 'does not exist'}"
        case "file_contains":
            return f"{check['path']} contains {_quoted(check['texts'])}"
        case "file_matches":
            return f"{check['path']} {_matches(check)}"
        case "json_schema":
            return f"{check['path'] or 'The output'} is JSON that fits the schema"
        case "json_value":
            return f"{check['at']} in {check['path']} is {check['equals']!r}"
        case "unchanged":
            return f"Nothing changes in {', '.join(check['paths'])}"
    return None


def _describe_tool_check(check: Json) -> str | None:
    match check["type"]:
        case "tool_used" if check["max"] is not None:
            return f"{_tool(check['tool'])} is used {check['min']} to {check['max']} times"
        case "tool_used" if check["min"] != 1:
            return f"{_tool(check['tool'])} is used at least {check['min']} times"
        case "tool_used":
            return f"{_tool(check['tool'])} is used"
        case "tool_not_used":
            return f"{' or '.join(map(_tool, check['tools']))} is not used"
        case "tool_order":
            return f"Tools are used in the order {', '.join(map(_tool, check['tools']))}"
    return None


def _describe_other(check: Json) -> str | None:
    match check["type"]:
        case "criterion":
            return str(check["text"])
        case "agent_exits_ok":
            return "The agent exits with 0"
        case "command":
            ending = "runs" if check["exit"] == "any" else f"exits {check['exit']}"
            printing = f' and prints "{check["stdout_contains"]}"' if check["stdout_contains"] else ""
            return f"`{check['script']['run']}` {ending}{printing}"
        case "http":
            status = f" {check['status']}" if check["status"] else ""
            body = f' with "{check["body_contains"]}"' if check["body_contains"] else ""
            return f"{check['method']} {check['url']} answers{status}{body}"
        case "tcp":
            return f"{check['host']}:{check['port']} accepts a connection"
        case "validation_scripts":
            present = f", with {', '.join(check['artifacts'])} present" if check["artifacts"] else ""
            return f"Validation passes: {', '.join(check['scripts'])}{present}"
        case "scorecard":
            return _describe_scorecard(check)
    return None


def _describe_scorecard(check: Json) -> str:
    profile = check["profile"]
    if profile == "comet-workflow":
        is_binding = not check["control"]
    else:
        is_binding = profile == "authoring-skill" or (check["require_skills"] and check["required_skills"])
    label = f"The {profile} scorecard's binding rules hold" if is_binding else f"The {profile} scorecard"
    lists = {"skills": check["required_skills"], "artifacts": check["expected_artifacts"]}
    inputs = "; ".join(f"{kind}: {', '.join(names)}" for kind, names in lists.items() if names)
    return f"{label} ({inputs})" if inputs else label


def _quoted(texts: list[str]) -> str:
    return ", ".join(f'"{text}"' for text in texts)


def _matches(check: Json) -> str:
    if check["count"] == 0:
        return f"does not match /{check['pattern']}/"
    times = f" {check['count']} times" if check["count"] else ""
    return f"matches /{check['pattern']}/{times}"


def _tool(pattern: Json) -> str:
    matching = f" with /{pattern['input_match']}/" if pattern["input_match"] else ""
    unexpected = "" if pattern["input_breaks"] is None else " with unexpected input"
    return f"{pattern['rule']}{matching}{unexpected}"
