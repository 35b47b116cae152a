"""What an agent is given for a trial. A case states conditions, and a variant overrides those that it varies."""

from pathlib import Path
from typing import Any, ClassVar, Literal

from skill_eval.models.base import FrozenModel
from skill_eval.models.fields import PermissionMode

PluginPart = Literal["hooks", "mcp_servers", "commands"]


class SharedFile(FrozenModel):
    """A file or folder outside a skill's own folder that is installed with it."""

    source: Path
    place: str
    """Where it goes, as a path from the skill's folder or the plugin's, such as `../../references/x.md`."""


class Plugin(FrozenModel):
    """The part of a Claude Code plugin that is installed with one of its skills."""

    name: str
    skills_place: str
    """The folder that holds the skill's folder, as a path from the plugin's. Empty if the two are one."""
    manifest: dict[str, Any] = {}
    """The entries of `plugin.json` that are in force, besides the name and the skills."""
    files: tuple[SharedFile, ...] = ()
    parts: tuple[PluginPart, ...] = ()
    mcp_servers: dict[str, Any] = {}


class Skill(FrozenModel):
    name: str
    """The folder it is installed as, which is the name that agents know it by."""
    path: Path | None = None
    text: str | None = None
    """A `SKILL.md` to install in place of the folder's own."""
    description: str = ""
    allowed_tools: tuple[str, ...] = ()
    """Grants that its frontmatter adds once it is loaded."""
    model_invocable: bool = True
    user_invocable: bool = True
    alias: str | None = None
    """The name in its frontmatter, where that differs. Claude Code loads the skill by either."""
    model: str | None = None
    """The model that its frontmatter switches to."""
    conditional: bool = False
    """Its frontmatter has `paths`, so it is offered only once the agent has touched such a file."""
    linked: tuple[SharedFile, ...] = ()
    """Once planned, the files outside its folder that it refers to."""
    plugin: Plugin | None = None
    """Once planned, the plugin that it is part of."""
    manifests: tuple[SharedFile, ...] = ()
    """Once planned, the files that declare the packages that its scripts need."""


class WorkspaceFile(FrozenModel):
    """Written to `path` in the workspace: the text `content`, or a copy of the file or folder `origin`."""

    path: str
    content: str | None = None
    origin: Path | None = None
    named: bool = False
    """Listed under the prompt, as an input file."""


class MockRule(FrozenModel):
    args: str = "*"
    """A glob over the arguments, joined by spaces."""
    stdout: str = ""
    stderr: str = ""
    exit: int = 0


class McpMock(FrozenModel):
    """A tool of a stand-in MCP server. `{{input.a.b}}` and `{{file:name}}` in the result are filled in."""

    server: str
    tool: str
    result: str
    description: str = ""
    error: bool = False
    input_schema: dict[str, Any] | None = None
    files: dict[str, str] = {}
    """What `{{file:name}}` can insert."""
    with_plugin: bool = False
    """It stands in for a plugin's own server, so it is absent where no plugin is loaded."""


class Container(FrozenModel):
    dockerfile: Path
    context: Path
    workspace: ClassVar[str] = "/workspace"
    """Where the workspace is mounted, besides at its own path."""


class Program(FrozenModel):
    """How the `command` agent is started."""

    argv: tuple[str, ...]
    prompt_via: Literal["stdin", "env", "arg-file"] = "stdin"
    prompt_env: str = "SKILL_EVAL_PROMPT"
    events_path: str | None = None
    aliases: dict[str, str] = {}
    """Other names for the variables that the program is given, as alias: name."""
    exit_is_result: bool = False
    """A non-zero exit is for a check to judge. Otherwise it is a fault."""
    sources: tuple[Path, ...] = ()
    """The program's own files. Editing one ends reuse."""


class Conditions(FrozenModel):
    """None inherits. Between a case and a variant, variables, files and deny lists add up."""

    agent: str | None = None
    agent_options: dict[str, Any] = {}
    """Options that only one agent knows. Its adapter validates them."""
    program: Program | None = None
    model: str | None = None
    system_prompt: str | None = None
    """Added to the agent's own."""
    max_turns: int | None = None
    max_budget_usd: float | None = None
    """The case's own limit: an agent that passes it has failed, as with `max_turns`."""

    fixture: Path | None = None
    files: tuple[WorkspaceFile, ...] = ()
    env: dict[str, str] = {}
    """`$PATH` inside a value of PATH stands for the trial's own."""
    agent_env: dict[str, str] = {}
    """Like `env`, but setup and checks do not get it."""
    plugins: tuple[Path, ...] | None = None
    config_dir: Path | None = None
    """Copied in as the agent's user-level configuration."""
    mcp_config: dict[str, Any] | None = None

    allowed_tools: tuple[str, ...] | None = None
    disallowed_tools: tuple[str, ...] = ()
    only_tools: tuple[str, ...] | None = None
    """Built-in tools outside this list do not exist for the agent."""
    permission_mode: PermissionMode | None = None
    wants_shell: bool | Literal["auto"] | None = None
    """Grant `Bash` where a sandbox or container confines it. Elsewhere the run is refused, unless it is `auto`."""


class SimulatedUser(FrozenModel):
    """The other side of a conversation."""

    replies: tuple[str, ...] = ()
    persona: str | None = None
    max_turns: int = 12
    done_when: tuple[str, ...] = ()
    """Patterns, ignoring case: a reply of the agent that holds one ends the conversation."""
    not_done_when: tuple[str, ...] = ()
    """Patterns that veto `done_when`."""
    instructions: str | None = None
    """Replaces the simulated person's instructions."""
    asks_when: tuple[str, ...] = ()
    """With these patterns, only a reply that holds one is a question. Any other gets `continue_prompt`."""
    continue_prompt: str | None = None
    default_reply: str | None = None
    """Answers every question once `replies` run out, in place of the simulated person."""
    restart_marker: str | None = None
    """A reply that holds this text starts a fresh conversation with `continue_prompt`."""
