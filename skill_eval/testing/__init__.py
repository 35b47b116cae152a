"""A model that follows a script, served on loopback. It serves `demo`, the tests and the benchmarks."""

from skill_eval.testing.script import Fail, Reply, Request, Say, Script, Use, answer, verdicts
from skill_eval.testing.server import ScriptedModel

__all__ = ["Fail", "Reply", "Request", "Say", "Script", "ScriptedModel", "Use", "answer", "verdicts"]
