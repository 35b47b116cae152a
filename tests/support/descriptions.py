"""A scripted agent whose choice of skill depends on nothing but the prompt and the listed descriptions."""

import re

from skill_eval.testing import Say
from tests.support import load_skill

_FILLER = {"about", "asked", "from", "into", "that", "their", "this", "what", "when", "with"}
_BUILT_IN = """
    claude Explore general-purpose Plan statusline-setup dataviz update-config keybindings-help code-review simplify
    fewer-permission-prompts loop claude-api workflow-authoring run plugin-authoring init security-review
"""
"""Claude Code's own agents and skills. Their long descriptions share words with any prompt."""


def listed_descriptions(request):
    """By the name that Claude Code lists. A skill that was sent by name only has an empty one."""
    entries = re.findall(r"^- ([\w.:-]+?)(?: \([^)\n]*\))?(?:: (.*))?$", request.text, re.MULTILINE)
    return {name: text for name, text in entries if text or name in request.skills}


def closest(prompt, descriptions, least=2):
    """The skill whose description shares the most words with the prompt, and at least `least`."""
    shared = {name: len(_words(text) & _words(prompt)) for name, text in sorted(descriptions.items())}
    best = max(shared, key=shared.get, default=None)
    return best if best and shared[best] >= least else None


def best_match(request, least=2):
    listed = {
        name: text for name, text in listed_descriptions(request).items() if name not in _BUILT_IN.split()
    }
    return closest(request.prompt, listed, least)


def choose_by_description(request):
    """Loads the best match at once, or answers with none."""
    skill = best_match(request) if request.step == 0 else None
    return load_skill(skill) if skill else Say("Done.")


def _words(text):
    return set(re.findall(r"[a-z]{4,}", text.lower())) - _FILLER
