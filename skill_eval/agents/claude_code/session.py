"""One conversation with Claude Code, with the guards that keep a broken set-up from looking like a result."""

from skill_eval.agents.base import RunControl
from skill_eval.agents.claude_code import stop_hook
from skill_eval.agents.claude_code.listing import how_listed, read_listings
from skill_eval.agents.claude_code.recorder import Recorder
from skill_eval.agents.claude_code.refusals import explain_failed_load
from skill_eval.agents.claude_code.skill_names import command_name
from skill_eval.agents.claude_code.stream import LIMITS, Stream
from skill_eval.errors import BrokenCaseError, TrialError
from skill_eval.models.transcript import Ending, Message, ToolCall, Transcript
from skill_eval.models.trial_config import TrialConfig
from skill_eval.system.json_lines import Event
from skill_eval.system.trial_environment import TrialEnvironment

_SANDBOX_FAILURES = ("bwrap: ", "apply-seccomp: ", "Sandbox is required but failed")


class ClaudeSession:
    def __init__(
        self, stream: Stream, config: TrialConfig, trial_env: TrialEnvironment, control: RunControl
    ) -> None:
        self._config = config
        self._control = control
        self._stream = stream
        self._home = trial_env.home
        self._recorder = Recorder(config, trial_env.workspace)
        self._session_id = ""
        self._command = ""
        """The slash command that this turn began with, until it is known what it names."""

    @property
    def transcript(self) -> Transcript:
        return self._recorder.transcript

    def send(self, text: str) -> None:
        prompt = self._with_skill_command(text)
        self._recorder.events.append(Message(role="user", text=text))
        try:
            for event in self._stream.turn(prompt):
                self._recorder.add(event)
                self._handle(event)
                if self._control.stop_when_loaded and self._has_chosen_skill():
                    self._read_listing()
                    self._stop("skill_loaded")
                    return
        except TimeoutError:
            self._stop("timeout")
        self._read_listing()

    def _with_skill_command(self, text: str) -> str:
        """The text to send: with a slash command for a forced skill, and without one for a withheld skill."""
        first_word = "".join(text.split()[:1])
        rest = text.lstrip().removeprefix(first_word).lstrip()
        self._command = first_word if first_word.startswith("/") else ""
        named_skill = self._command.lstrip("/").rpartition(":")[2]
        if rest and named_skill and named_skill == self._config.withheld_skill:
            # With no skill, this is what its user would have typed.
            self._command = ""
            return rest
        skill = self._config.skill
        is_first_turn = not self._recorder.events
        if skill and self._config.forced and is_first_turn:
            if self._command == f"/{skill.name}" or self._recorder.identify(self._command) == skill.name:
                text = rest
            self._command = f"/{command_name(skill)}"
            return f"{self._command} {text}"
        return text

    def _note_command(self) -> None:
        """A slash command loads a skill with no event to show it, so it is recorded here."""
        name = self._recorder.identify(self._command)
        self._command = ""
        for skill in self._config.skills:
            if skill.name == name and (skill.user_invocable or self._config.forced):
                self._recorder.skills_loaded.append(name)

    def _has_chosen_skill(self) -> bool:
        chosen = (*self._recorder.skills_loaded, *self._recorder.failed_loads)
        if self._config.triggers_only:
            return bool(chosen) and not self._is_ending_by_itself()
        return self._config.skill is not None and self._config.skill.name in chosen

    def _is_ending_by_itself(self) -> bool:
        """Waiting for that gives the exact cost, and any other skill that the same reply chose."""
        calls = [event for event in self._recorder.events if isinstance(event, ToolCall)]
        return any(stop_hook.was_stopped(call) and not call.by_subagent for call in calls)

    def _read_listing(self) -> None:
        if not self._config.skill or self._config.forced or not self._recorder.transcript.turns:
            return
        with self._control.clock.paused():
            listings = read_listings(self._home, self._session_id, self._config.history)
        if listings is not None:
            self._recorder.listed = how_listed(self._config.skills, listings, self._recorder.commands)

    def _stop(self, ending: Ending) -> None:
        self._recorder.ending = ending
        self._stream.stop()

    def _handle(self, event: Event) -> None:
        if event.get("subtype") == "init":
            if self._recorder.model is None:
                self._begin(event)
            self._note_command()
        elif event.get("type") == "control_request":
            self._answer(event)
        elif event.get("type") == "user":
            self._check_sandbox()
        elif event.get("type") == "result":
            self._finish(event)

    def _begin(self, init: Event) -> None:
        self._session_id = init.get("session_id", "")
        self._recorder.model = init.get("model", "")
        self._recorder.commands = {*init.get("slash_commands", ()), *init.get("skills", ())}
        self._recorder.tools = tuple(init["tools"]) if "tools" in init else None
        self._check_installation(init)

    def _check_installation(self, init: Event) -> None:
        for skill in self._config.required_skills:
            # The list holds only skills that a user can invoke at this point.
            is_forced = self._config.forced and skill == self._config.skill
            is_expected = is_forced or (skill.user_invocable and not skill.conditional)
            name = command_name(skill)
            if is_expected and name not in init.get("skills", ()):
                raise TrialError(
                    f'The skill "{name}" was installed, but is missing from Claude Code\'s own list of skills. '
                    "Check its frontmatter, and use only letters, digits and hyphens in its folder's name."
                )
        loaded = {plugin.get("path") for plugin in init.get("plugins", ())}
        for plugin in self._config.plugins:
            if str(plugin) not in loaded:
                raise TrialError(
                    f'Claude Code did not load the plugin "{plugin.name}". Check its plugin.json.'
                )
        for server in init.get("mcp_servers", ()):
            if server.get("status") == "failed":
                raise BrokenCaseError(f'The MCP server "{server["name"]}" did not start. Check its command.')

    def _check_sandbox(self) -> None:
        call = self._recorder.events[-1]
        if self._config.sandboxed and isinstance(call, ToolCall) and call.failed:
            for line in call.result.splitlines()[:2]:
                if line.startswith(_SANDBOX_FAILURES):
                    raise TrialError(f"The sandbox did not start ({line}). Fix that, or use --sandbox off.")

    def _answer(self, event: Event) -> None:
        """With a user in the case, the CLI asks us about its questions and about every ungranted tool."""
        request = event["request"]
        if request.get("tool_name") == "AskUserQuestion" and self._control.answer:
            answers = self._control.answer(request["input"].get("questions", ()))
            response = {"behavior": "allow", "updatedInput": {**request["input"], "answers": answers}}
        else:
            self._recorder.refuse(request.get("tool_use_id"), request.get("decision_reason_type") or "")
            response = {"behavior": "deny", "message": "This needs an approval that has not been granted."}
        reply = {"subtype": "success", "request_id": event["request_id"], "response": response}
        self._stream.write({"type": "control_response", "response": reply})

    def _finish(self, result: Event) -> None:
        if ending := LIMITS.get(result.get("subtype", "")):
            self._stop(ending)
        elif not (result.get("is_error") or result.get("num_turns") or result.get("modelUsage")):
            said = result.get("result", "")
            if said.startswith("Shell command") and self._recorder.skills_loaded:
                raise BrokenCaseError(explain_failed_load(self._recorder.skills_loaded[-1], said))
            raise BrokenCaseError(f"Claude Code answered without asking the model: {said[:400]}")
