"""One conversation with Claude Code, with the guards that keep a broken set-up from looking like a result."""

import os

from skill_eval.agents.base import Controls
from skill_eval.agents.claude_code.recorder import Recorder
from skill_eval.agents.claude_code.stream import LIMITS, Stream
from skill_eval.agents.recording import Event
from skill_eval.domain.spec import AttemptSpec
from skill_eval.domain.transcript import Ending, Message, ToolCall, Transcript
from skill_eval.errors import BrokenCaseError, TrialError
from skill_eval.system.site import Site

_SANDBOX_FAILURES = ("bwrap: ", "apply-seccomp: ", "Sandbox is required but failed")


class ClaudeSession:
    def __init__(self, stream: Stream, spec: AttemptSpec, site: Site, controls: Controls) -> None:
        self._spec = spec
        self._controls = controls
        self._stream = stream
        self._recorder = Recorder(spec, f"{site.workspace}{os.sep}")

    @property
    def transcript(self) -> Transcript:
        return self._recorder.transcript

    def send(self, text: str) -> None:
        spoken = self._with_skill_command(text)
        self._recorder.events.append(Message(role="user", text=text))
        try:
            for event in self._stream.turn(spoken):
                self._recorder.add(event)
                self._handle(event)
                if self._controls.stop_when_loaded and self._has_loaded_skill():
                    return self._stop("skill_loaded")
        except TimeoutError:
            self._stop("timeout")

    def _with_skill_command(self, text: str) -> str:
        """A slash command loads a skill with no event to show it, so it is recorded here."""
        skill, named = self._spec.skill, "".join(text.split()[:1])
        if skill and self._spec.forced and not self._recorder.events and named != f"/{skill.name}":
            text, named = f"/{skill.name} {text}", f"/{skill.name}"
        self._recorder.skills_loaded += [each.name for each in self._spec.skills if named == f"/{each.name}"]
        return text

    def _has_loaded_skill(self) -> bool:
        return self._spec.skill is not None and self._spec.skill.name in self._recorder.skills_loaded

    def _stop(self, ending: Ending) -> None:
        self._recorder.ending = ending
        self._stream.stop()

    def _handle(self, event: Event) -> None:
        if event.get("subtype") == "init" and self._recorder.model is None:
            self._recorder.model = event.get("model", "")
            self._check_installation(event)
        elif event.get("type") == "control_request":
            self._answer(event)
        elif event.get("type") == "user":
            self._check_sandbox()
        elif event.get("type") == "result":
            self._finish(event)

    def _check_installation(self, init: Event) -> None:
        # The list holds only skills that a user can invoke.
        expected = [
            s.name
            for s in self._spec.skills
            if s.user_invocable or (self._spec.forced and s == self._spec.skill)
        ]
        if missing := [name for name in expected if name not in init.get("skills", ())]:
            raise TrialError(
                f'The skill "{missing[0]}" was installed, but is missing from Claude Code\'s own list of skills. '
                "Check its frontmatter, and use only letters, digits and hyphens in its folder's name."
            )
        loaded = {plugin.get("path") for plugin in init.get("plugins", ())}
        if absent := [plugin for plugin in self._spec.plugins if str(plugin) not in loaded]:
            raise TrialError(
                f'Claude Code did not load the plugin "{absent[0].name}". Check its plugin.json.'
            )
        if down := [
            server["name"] for server in init.get("mcp_servers", ()) if server.get("status") == "failed"
        ]:
            raise BrokenCaseError(f'The MCP server "{down[0]}" did not start. Check its command.')

    def _check_sandbox(self) -> None:
        call = self._recorder.events[-1]
        if self._spec.sandboxed and isinstance(call, ToolCall) and call.failed:
            for line in call.result.splitlines()[:2]:
                if line.startswith(_SANDBOX_FAILURES):
                    raise TrialError(f"The sandbox did not start ({line}). Mend that, or use --sandbox off.")

    def _answer(self, event: Event) -> None:
        """With a user in the case, the CLI asks us about its questions and about every ungranted tool."""
        request = event["request"]
        if request.get("tool_name") == "AskUserQuestion" and self._controls.answer:
            answers = self._controls.answer(request["input"].get("questions", ()))
            response = {"behavior": "allow", "updatedInput": {**request["input"], "answers": answers}}
        else:
            self._recorder.refuse(request.get("tool_use_id"))
            response = {"behavior": "deny", "message": "This needs an approval that has not been granted."}
        reply = {"subtype": "success", "request_id": event["request_id"], "response": response}
        self._stream.write({"type": "control_response", "response": reply})

    def _finish(self, result: Event) -> None:
        if ending := LIMITS.get(result.get("subtype", "")):
            self._stop(ending)
        elif not (result.get("is_error") or result.get("num_turns") or result.get("modelUsage")):
            raise BrokenCaseError(
                f"Claude Code answered without asking the model: {result.get('result', '')[:400]}"
            )
