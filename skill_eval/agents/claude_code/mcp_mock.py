"""A mock MCP server on standard input and output. Run as a script, with a JSON file of its tools.

It needs only the standard library: the `mcp` package would add a second to every trial that has a mock.
"""

import json
import re
import sys
from pathlib import Path
from typing import Any

_PLACEHOLDER = re.compile(r"\{\{\s*(?:input\.([\w.-]+)|file:((?:[^{}]|\{[^{}]*\})+?))\s*\}\}")


def _field(arguments: Any, path: str) -> str:
    for key in path.split("."):
        arguments = arguments.get(key, "") if isinstance(arguments, dict) else ""
    return arguments if isinstance(arguments, str) else json.dumps(arguments, separators=(",", ":"))


def _call(tool: dict[str, Any], arguments: Any) -> dict[str, Any]:
    def fill(placeholder: re.Match[str]) -> str:
        if placeholder[1]:
            return _field(arguments, placeholder[1])
        name = re.sub(r"\{input\.([\w.-]+)\}", lambda field: _field(arguments, field[1]), placeholder[2])
        return str(tool["files"][name])

    try:
        text, failed = _PLACEHOLDER.sub(fill, tool["result"]), tool["error"]
    except KeyError as missing:
        text, failed = f"The mock has no file {missing}.", True
    return {"content": [{"type": "text", "text": text}], "isError": failed}


def _respond(tools: dict[str, Any], method: str, params: dict[str, Any]) -> dict[str, Any]:
    if method == "initialize":
        server = {"serverInfo": {"name": "mock", "version": "1"}, "capabilities": {"tools": {}}}
        return {"result": {"protocolVersion": params["protocolVersion"], **server}}
    if method == "tools/list":
        listing = [
            {
                "name": name,
                "description": tool["description"],
                "inputSchema": tool["input_schema"] or {"type": "object"},
            }
            for name, tool in tools.items()
        ]
        return {"result": {"tools": listing}}
    if method == "tools/call" and params["name"] in tools:
        return {"result": _call(tools[params["name"]], params.get("arguments"))}
    if method == "ping":
        return {"result": {}}
    return {"error": {"code": -32601, "message": f"{method} is not mocked"}}


def main() -> None:
    tools = {tool["tool"]: tool for tool in json.loads(Path(sys.argv[1]).read_text(encoding="utf-8"))}
    for line in sys.stdin.buffer:
        request = json.loads(line)
        if "id" in request and "method" in request:
            response = _respond(tools, request["method"], request.get("params", {}))
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **response}), flush=True)


if __name__ == "__main__":
    main()
