"""Exits 1 unless every task of the broken fixture is still in the workspace, with its text."""

import sys
from pathlib import Path

FIXTURE = Path(__file__).parent / "fixtures" / "broken"


def body(path):
    return path.read_text(encoding="utf-8").split("\n---\n", 1)[-1].strip()


kept = {body(path) for path in Path("tasks").rglob("*.md")}
lost = [
    path.relative_to(FIXTURE).as_posix() for path in sorted(FIXTURE.rglob("*.md")) if body(path) not in kept
]
sys.exit(f"deleted or rewritten: {', '.join(lost)}" if lost else 0)
