"""A check's context that is made by hand, with no agent."""

from pathlib import Path

from skill_eval.checks.context import CheckContext
from skill_eval.models.transcript import Message, ToolCall, Transcript
from skill_eval.models.trial import Attempt, FileChange, InputFile, Inputs
from skill_eval.models.trial_config import TrialConfig
from skill_eval.system.files import digest_bytes

BLOBS = {}
NO_INPUTS = Inputs()


def blob(content):
    content = content.encode() if isinstance(content, str) else content
    BLOBS[digest_bytes(content)] = content
    return digest_bytes(content)


def added(path, content=""):
    return FileChange(path=path, kind="added", size=len(content), blob=blob(content))


def modified(path, before, after):
    return FileChange(path=path, kind="modified", size=len(after), blob=blob(after), before=blob(before))


def removed(path, before=""):
    return FileChange(path=path, kind="removed", before=blob(before))


def given(files, **fields):
    """The inputs of an attempt, from each file's content by its path."""
    listed = [InputFile(path=path, size=len(content), blob=blob(content)) for path, content in files.items()]
    return Inputs(files=listed, **fields)


def call(name, result="", **arguments):
    flags = {
        flag: arguments.pop(flag)
        for flag in ("refused", "failed", "about_skill", "by_subagent")
        if flag in arguments
    }
    return ToolCall(name=name, input=arguments, result=result, **flags)


def make_context(
    output="",
    *,
    calls=(),
    changes=(),
    mock_calls=(),
    trial_env=None,
    config=None,
    inputs=NO_INPUTS,
    **transcript,
):
    events = (Message(role="user", text="Do the task"), *calls, Message(role="assistant", text=output))
    return CheckContext(
        attempt=Attempt(
            transcript=Transcript(events=events, **transcript),
            changes=changes,
            mock_calls=mock_calls,
            inputs=inputs,
        ),
        read_blob=BLOBS.get,
        config=TrialConfig(prompt="Do the task", **(config or {})),
        variant="with-skill",
        case_dir=trial_env.root.parent / "evals" if trial_env else Path(),
        trial_env=trial_env,
    )
