#!/usr/bin/env python3
"""Usage: validate.py [FOLDER]. Prints a line for each defect in the tasks, and exits 1 if there is one."""

import re
import sys
from pathlib import Path

STATUSES = ("todo", "in-progress", "done")


def read_task(path):
    """The fields of the frontmatter. `depends` is a list of ids, however it was laid out."""
    frontmatter = re.match(r"---\n(.*?)\n---", path.read_text(encoding="utf-8"), re.DOTALL)
    pairs = re.findall(r"^(\w+):(.*(?:\n[ -].*)*)", frontmatter[1] if frontmatter else "", re.MULTILINE)
    fields = {name: value.strip().strip("\"'") for name, value in pairs}
    return {**fields, "depends": re.findall(r"T-\d+", fields.get("depends", ""))}


def read_tasks():
    return {path: read_task(path) for path in sorted(Path("tasks").rglob("*.md"))}


def waits_for_itself(task, tasks):
    seen, pending = set(), list(task["depends"])
    while pending:
        if (current := pending.pop()) not in seen:
            seen.add(current)
            pending += [
                needed for other in tasks if other.get("id") == current for needed in other["depends"]
            ]
    return task.get("id") in seen


def defects(task, tasks):
    ids = [other.get("id") for other in tasks]
    if not re.fullmatch(r"T-\d+", task.get("id", "")):
        yield "missing or malformed id"
    elif ids.count(task["id"]) > 1:
        yield "duplicate id"
    if not task.get("title"):
        yield "missing title"
    if task.get("status") not in STATUSES:
        yield f'invalid status "{task.get("status", "")}"'
    if waits_for_itself(task, tasks):
        yield "dependency cycle"
    yield from (f"dangling dependency on {needed}" for needed in task["depends"] if needed not in ids)


def main(folder="tasks"):
    if not Path(folder).is_dir():
        return f"{folder} is not a folder. Run this from the project's root."
    tasks = read_tasks()
    found = [
        f"{task.get('id', '?')} ({path.as_posix()}): {defect}"
        for path, task in tasks.items()
        if path.resolve().is_relative_to(Path(folder).resolve())
        for defect in defects(task, tasks.values())
    ]
    for line in found:
        print(line)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:2]))
