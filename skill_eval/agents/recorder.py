"""Records the messages and tool calls of a program that asks before each call and reports each result."""

from collections.abc import Collection, Sequence
from pathlib import Path

from skill_eval.agents import tool_rules
from skill_eval.agents.grants import Grants
from skill_eval.agents.skill_use import is_about_skill, skills_read
from skill_eval.models.transcript import Message, ToolCall
from skill_eval.models.trial_config import TrialConfig
from skill_eval.system.json_lines import EventLimit

_NO_RESULT = "The agent was stopped before this call had a result."


class Recorder:
    """One call of the program's own, such as a patch, may be several `calls` here."""

    def __init__(
        self, config: TrialConfig, workspace: Path, readable: Sequence[Path], free_tools: Collection[str]
    ) -> None:
        """`readable` are the folders in which the program leaves long results for its model to read."""
        self._config = config
        self._workspace = workspace
        self._readable = (*readable, *config.linked_paths)
        self._free_tools = free_tools
        self._installed_as = {skill.alias: skill.name for skill in config.skills if skill.alias}
        self._entries: list[Message | list[ToolCall]] = []
        self._open: dict[str, tuple[int, list[ToolCall]]] = {}
        self._refusals: dict[str, list[ToolCall]] = {}
        """By the calls themselves, since not every program says which call it asks about."""
        self._loaded = [config.skill.name] if config.forced and config.skill else []
        self._limit = EventLimit()

    @property
    def events(self) -> tuple[Message | ToolCall, ...]:
        events: list[Message | ToolCall] = []
        for entry in self._entries:
            events += [entry] if isinstance(entry, Message) else entry
        return tuple(events)

    @property
    def skills_loaded(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(self._loaded))

    def add(self, message: Message) -> None:
        self._limit.count(len(message.text))
        self._entries.append(message)

    def decide(self, calls: Sequence[ToolCall]) -> str | None:
        """Why the program must not make this call, if any part of it is refused."""
        grants = Grants(
            self._config, self._workspace, self._loaded, readable=self._readable, free_tools=self._free_tools
        )
        calls = self._by_installed_name(calls)
        decided = list(map(grants.decide, calls))
        self._refusals.pop(_key(calls), None)
        reason = "\n".join(call.result for call in decided if call.refused)
        if reason:
            self._refusals[_key(calls)] = decided
        return reason or None

    def begin(self, identifier: str, calls: Sequence[ToolCall], *, by_subagent: bool) -> list[ToolCall]:
        """Like `finish`, it returns the calls as they are now recorded."""
        if identifier in self._open:
            return self._open[identifier][1]
        calls = self._by_installed_name(calls)
        self._limit.count(len(_key(calls)))
        marked = []
        for call in calls:
            marks = {"about_skill": is_about_skill(call), "by_subagent": by_subagent, "result": _NO_RESULT}
            marked.append(call.model_copy(update=marks))
        self._open[identifier] = (len(self._entries), marked)
        self._entries.append(marked)
        return marked

    def finish(self, identifier: str, result: str, *, failed: bool) -> list[ToolCall]:
        if identifier not in self._open:
            return []
        self._limit.count(len(result))
        index, calls = self._open.pop(identifier)
        decided = self._refusals.get(_key(calls), calls) if failed else calls
        finished = []
        for call, verdict in zip(calls, decided, strict=True):
            outcome = {"refused": verdict.refused, "allow_with": verdict.allow_with, "failed": failed}
            finished.append(
                call.model_copy(update=outcome | {"result": verdict.result if verdict.refused else result})
            )
        self._entries[index] = finished
        for call in finished:
            if call.name == "Skill" and not failed:
                self._loaded.append(tool_rules.subject(call))
            self._loaded += skills_read(call, self._config)
        return finished

    def _by_installed_name(self, calls: Sequence[ToolCall]) -> list[ToolCall]:
        """The programs know a skill by the name in its frontmatter, and cases know it by its folder."""
        renamed = []
        for call in calls:
            name = self._installed_as.get(tool_rules.subject(call)) if call.name == "Skill" else None
            renamed.append(call.model_copy(update={"input": {"skill": name}}) if name else call)
        return renamed


def _key(calls: Sequence[ToolCall]) -> str:
    return repr([(call.name, sorted(call.input.items())) for call in calls])
