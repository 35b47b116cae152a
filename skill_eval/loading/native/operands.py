"""The values that checks take."""

import re
from typing import Any, Literal

from skill_eval.checks.specs import ToolPattern
from skill_eval.loading.native.place import ParseContext
from skill_eval.loading.reading import Fields, Node, read, read_tree
from skill_eval.models.spelling import canonical


def escaped(text: str) -> str:
    return re.escape(text).replace("\\ ", " ")


def patterns(fields: Fields) -> list[str]:
    flags = "(?i)" if fields.get("ignore_case", read.flag) else ""
    return [flags + each.removeprefix(flags) for each in fields.need("pattern", read.patterns, ())]


def span(fields: Fields, least: int) -> dict[str, Any]:
    most = fields.get("max", read.integer())
    least = fields.get("min", read.integer(), least if most is None else min(least, most))
    if most is not None and least > most:
        raise fields.node.error(f'"min" is {least} and "max" is {most}, so the check cannot pass. Swap them.')
    return {"min": least, "max": most}


def exit_code(node: Node) -> int | Literal["nonzero", "any"]:
    word = canonical(read.text(node)).replace("_", "")
    if word in ("nonzero", "any"):
        return "any" if word == "any" else "nonzero"
    if read.text(node).strip().isdecimal():
        return read.integer(0, 255)(node)
    raise read.wrong(node, 'an exit code, "nonzero" or "any"')


def tools(fields: Fields) -> tuple[ToolPattern, ...]:
    """Permission rules, each of which may also be `{tool, input_match}`."""
    narrowed = fields.given({"input_match": read.pattern, "input_breaks": _schema})

    def rules(node: Node) -> tuple[ToolPattern, ...]:
        if node.mapping.keys() & {"tool", "input_match"}:
            own = Fields(node, fields.log)
            found = tools(own)
            own.finish("error")
            return found
        if not (found := tuple(ToolPattern(rule=rule, **narrowed) for rule in read.tool_rules(node))):
            raise read.wrong(node, "a tool, such as Read or Bash(git log:*)")
        return found

    return tuple(tool for found in fields.need("tool", read.some(rules), ()) for tool in found)


def address(node: Node) -> dict[str, Any]:
    """A port, or `host:port`."""
    host, _, port = read.words(node).rpartition(":")
    number = read.integer(1, 65535)(Node(port, node.document, node.line, key=node.key))
    return {"port": number} | ({"host": host.strip("[]")} if host else {})


def json_schema(node: Node, place: ParseContext) -> dict[str, Any]:
    """A schema, or the file that holds one."""
    return _schema(read_tree(place.input_file(node)) if node.is_scalar else node)


def _schema(node: Node) -> dict[str, Any]:
    import jsonschema

    schema = read.named(Node.data)(node)
    try:
        jsonschema.validators.validator_for(schema, jsonschema.Draft202012Validator).check_schema(schema)
    except jsonschema.SchemaError as error:
        where = error.json_path.removeprefix("$").removeprefix(".") or "its top"
        raise node.error(
            f"this is not a JSON Schema: at {where}, {error.message[:200]}. Mend that part."
        ) from None
    except (TypeError, AttributeError):
        raise node.error('"$schema" must be the address of a JSON Schema draft. Mend or remove it.') from None
    return schema
