"""Measures skill-eval's own speed: the real Claude Code against the scripted model. Run it with `make bench`.

Give names from `SECTIONS` to run only those.
"""

import itertools
import json
import os
import random
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import psutil

from benchmarks.simulate_history import draw_run
from skill_eval.agents.claude_code import ClaudeCode
from skill_eval.reports.watch import WAITING
from skill_eval.system.history_files import new_record_name, write_record
from skill_eval.testing import Reply, Request, Say, ScriptedModel, Use, verdicts

AGENT_REQUEST_S, JUDGE_REQUEST_S = 3.0, 1.5
FLOOR_S = 2 * AGENT_REQUEST_S + JUDGE_REQUEST_S
CASES = 12
EDITS = 7
CRITERIA = ("Names the owner", "Names the region", "Names the budget")
ANSWER = "The owner is data, the region is eu and the budget is 40."
LIBRARY_SKILLS, PROMPTS_A_SKILL = 50, 6
SKILL_EVAL = (sys.executable, "-m", "skill_eval")


@dataclass(frozen=True)
class Row:
    measure: str
    measured: str
    target: str
    holds: bool


@dataclass(frozen=True)
class Timing:
    seconds: float
    peak_mb: float


def script(pace: float) -> Callable[[Request], Reply]:
    def reply(request: Request) -> Reply:
        skill = next((name for name in request.skills if name.endswith("guide")), None)
        time.sleep(pace * (AGENT_REQUEST_S if skill else JUDGE_REQUEST_S))
        if skill:
            return Say(ANSWER) if request.step else Use("Skill", {"skill": skill})
        return verdicts(request, lambda criterion: ANSWER) if request.criteria else Say("PASS")

    return reply


def write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")


def make_skill(folder: Path, cases: int) -> Path:
    write(
        folder / "SKILL.md",
        "---\nname: guide\ndescription: Use for questions about accounts.\n---\nBe exact.\n",
    )
    for number in range(cases):
        criteria = "".join(f"  - {criterion}\n" for criterion in CRITERIA)
        write(
            folder / f"evals/{number:04}.yaml", f"prompt: Describe account {number}.\ncriteria:\n{criteria}"
        )
    return folder


def make_plugin(folder: Path) -> Path:
    """The same cases, as `claude plugin eval` wants them."""
    make_skill(folder / "skills/guide", 0)
    write(folder / ".claude-plugin/plugin.json", json.dumps({"name": "kit"}))
    for number in range(CASES):
        write(
            folder / f"evals/{number}/prompt.md",
            f"---\nallowed_tools: [Skill]\n---\nDescribe account {number}.\n",
        )
        for index, criterion in enumerate(CRITERIA):
            write(folder / f"evals/{number}/graders/{index}.md", f"---\ntype: llm\n---\n{criterion}\n")
    return folder


def sealed(root: Path) -> dict[str, str]:
    (root / "home").mkdir(exist_ok=True)
    return {"PATH": os.defpath, "HOME": str(root / "home"), "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}


def timed(
    command: Sequence[object], root: Path, env: Mapping[str, str] | None = None, *, watch: bool = False
) -> Timing:
    """A run that does not succeed is no measurement, and ends the benchmark."""
    with tempfile.TemporaryFile() as log:
        began, peak = time.perf_counter(), 0
        process = psutil.Popen(
            list(map(str, command)),
            cwd=root,
            env={**sealed(root), **(env or {})},
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
        )
        while watch and process.status() != psutil.STATUS_ZOMBIE:
            peak = max(peak, process.memory_info().rss)
            time.sleep(0.02)
        process.communicate()
        seconds = time.perf_counter() - began
        if process.returncode:
            log.seek(0)
            sys.exit(
                f"{command} exited with {process.returncode}:\n{log.read().decode('utf-8', 'replace')[-2000:]}"
            )
    return Timing(seconds, peak / 1e6)


def median_s(
    times: int, command: Sequence[object], root: Path, env: Mapping[str, str] | None = None
) -> float:
    return statistics.median(timed(command, root, env).seconds for _ in range(times))


def bare_agents_s(skill: Path, root: Path, env: Mapping[str, str]) -> float:
    """The same attempts with no harness: one Claude Code a case, each in its own folder, all at once."""
    with tempfile.TemporaryDirectory(dir=root) as scratch, ThreadPoolExecutor(CASES) as pool:
        folders = [Path(scratch, str(number)) for number in range(CASES)]
        for folder in folders:
            write(folder / ".claude/skills/guide/SKILL.md", (skill / "SKILL.md").read_text(encoding="utf-8"))
        program = ClaudeCode({}, None).program()

        def attempt(folder: Path) -> Timing:
            prompt = f"Describe account {folder.name}."
            return timed((program, "-p", prompt, "--allowedTools=Skill"), folder, env)

        began = time.perf_counter()
        list(pool.map(attempt, folders))
        return time.perf_counter() - began


def overhead(root: Path) -> Iterator[Row]:
    """The two take turns, so that a slow spell of the machine hits both."""
    skill = make_skill(root / "guide", CASES)
    ours, bare = [], []
    with ScriptedModel(script(pace=1)) as model:
        for _ in range(5):
            bare.append(bare_agents_s(skill, root, model.environ) + JUDGE_REQUEST_S)
            ours.append(
                timed((*SKILL_EVAL, skill, "--jobs", CASES, "--no-cache"), root, model.environ).seconds
            )
    twelve, theirs = statistics.median(ours), statistics.median(bare)
    yield Row(
        "`--jobs 12`, against twelve bare Claude Code processes and the judge's wait",
        f"{twelve:.1f} s against {theirs:.1f} s: {twelve / theirs:.2f} times",
        "at most 1.05 times",
        twelve <= 1.05 * theirs,
    )
    yield Row(
        f"`--jobs 12`, against the floor of {FLOOR_S} s",
        f"{twelve:.1f} s: {twelve / FLOOR_S:.2f} times",
        "at most 1.5 times",
        twelve <= 1.5 * FLOOR_S,
    )


def against_the_rival(root: Path) -> Iterator[Row]:
    run = (*SKILL_EVAL, make_skill(root / "guide", CASES))
    rival = (
        ClaudeCode({}, None).program(),
        "plugin",
        "eval",
        make_plugin(root / "kit"),
        "-j",
        8,
        "--runs",
        1,
    )
    with ScriptedModel(script(pace=1)) as model:
        theirs = timed(
            (*rival, "--trust-plugin", "--no-publish", "--ablation", "none"), root, model.environ
        ).seconds
        eight = statistics.median(
            timed((*run, "--cache-dir", f"cache-{n}"), root, model.environ).seconds for n in range(3)
        )
        model.requests.clear()
        again = median_s(5, (*run, "--cache-dir", "cache-0"), root, model.environ)
        requests = len(model.requests)
    yield Row(
        "`--jobs 8`, against `claude plugin eval -j 8`",
        f"{eight:.1f} s against {theirs:.1f} s: {theirs / eight:.2f} times faster",
        "at least 2.5 times",
        theirs / eight >= 2.5,
    )
    yield Row(
        "The same run again",
        f"{again:.2f} s, {again / eight:.1%} of the first, {requests} requests",
        "under 1 s and 10%, no request",
        again < min(1, eight / 10) and not requests,
    )


def start_up(root: Path) -> Iterator[Row]:
    bare = median_s(21, (sys.executable, "-c", "pass"), root)
    measures = {
        "`--help`": (("--help",), 20),
        "`run --help`": (("run", "--help"), 20),
        "`validate` of 1,000 cases": (("validate", make_skill(root / "guide", 1000)), 100),
    }
    for measure, (arguments, limit) in measures.items():
        seconds = median_s(9, (*SKILL_EVAL, *arguments), root)
        measured = f"{seconds * 1000:.0f} ms: {seconds / bare:.0f} times `python -c pass`"
        yield Row(measure, measured, f"at most {limit} times", seconds <= limit * bare)


def scale(root: Path) -> Iterator[Row]:
    run = (*SKILL_EVAL, make_skill(root / "guide", 100))
    with ScriptedModel(script(pace=0)) as model:
        small, large = (
            timed((*run, "--trials", n, "--cache-dir", n), root, model.environ, watch=True) for n in (1, 10)
        )
    ratio = large.seconds / small.seconds
    measured = f"{small.seconds:.0f} s and {large.seconds:.0f} s: {ratio:.1f} times"
    yield Row("100 and 1,000 trials with no model delay", measured, "at most 10 times", ratio <= 10)
    yield Row(
        "The main process at 1,000 trials", f"{large.peak_mb:.0f} MB", "under 300 MB", large.peak_mb < 300
    )


def make_library(folder: Path, skills: int) -> Path:
    for skill in range(skills):
        name = f"topic-{skill:02}"
        write(
            folder / name / "SKILL.md",
            f"---\nname: {name}\ndescription: Use for questions about accounts of {name}.\n---\nBe exact.\n",
        )
        criteria = "".join(f"  - {criterion}\n" for criterion in CRITERIA)
        for number in range(PROMPTS_A_SKILL):
            write(
                folder / name / f"evals/{number}.yaml",
                f"prompt: Describe account {number} of {name}.\ncriteria:\n{criteria}",
            )
    return folder


def load_the_named_skill(request: Request) -> Reply:
    """The shortest task there is: load the skill, then answer. A real one takes more requests."""
    if request.criteria:
        return verdicts(request, lambda criterion: ANSWER)
    (skill,) = re.findall(r"topic-\d+", request.prompt)
    return Say(ANSWER) if request.step else Use("Skill", {"skill": skill})


def triggers(root: Path, skills: int = LIBRARY_SKILLS) -> Iterator[Row]:
    """Both commands really run, and the scripted model counts what reaches it."""
    library, prompts = make_library(root / "skills", skills), skills * PROMPTS_A_SKILL
    with ScriptedModel(load_the_named_skill) as model:

        def count(*arguments: object) -> tuple[float, int, int]:
            seconds = timed((*SKILL_EVAL, *arguments), root, model.environ).seconds
            total, judged = len(model.requests), sum(bool(request.criteria) for request in model.requests)
            model.requests.clear()
            return seconds, total, judged

        seconds, requests, judged = count("triggers", library)
        again_s, again, _ = count("triggers", library)
        dry_s, dry, _ = count("triggers", library, "--dry-run")
        full_s, full, full_judged = count("run", library, "--no-cache", "--out", "full")
    yield Row(
        f"`triggers` on {skills} skills and {prompts} prompts, against `run`",
        f"{requests} requests in {seconds:.0f} s, against {full} "
        f"({full - full_judged} of the agent, {full_judged} of the judge) in {full_s:.0f} s",
        "one request a prompt, none of the judge",
        requests == prompts and not judged,
    )
    yield Row("The same `triggers` again", f"{again_s:.1f} s, {again} requests", "no request", not again)
    yield Row(
        "Its `--dry-run`, which observes the listing", f"{dry_s:.1f} s, {dry} requests", "no request", not dry
    )


def watch_cycle(root: Path) -> Iterator[Row]:
    """From saving the file to the last line of output, so the time to notice the edit counts too."""
    skill = make_skill(root / "guide", CASES)
    case = skill / "evals/0000.yaml"
    original = case.read_text(encoding="utf-8")
    with (
        ScriptedModel(script(pace=1)) as model,
        subprocess.Popen(
            [*SKILL_EVAL, str(skill), "--watch", "--jobs", str(CASES)],
            cwd=root,
            env={**sealed(root), **model.environ},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
        ) as process,
    ):

        def wait_for_result() -> None:
            lines = list(itertools.takewhile(lambda line: WAITING not in line, process.stdout))
            if not any(line.startswith("Result: passed") for line in lines):
                sys.exit(f"--watch did not pass:\n{''.join(lines)[-2000:]}")

        added = []
        try:
            wait_for_result()
            model.requests.clear()
            for number in range(EDITS):
                began = time.perf_counter()
                write(case, original.replace(CRITERIA[0], f"{CRITERIA[0]}, in wording {number}"))
                wait_for_result()
                added.append(time.perf_counter() - began - JUDGE_REQUEST_S)
        finally:
            process.terminate()
            process.communicate()
        requests = len(model.requests)
    yield Row(
        f"A `--watch` cycle of {CASES} cases with one edited criterion, besides the judge's {JUDGE_REQUEST_S} s",
        f"{statistics.median(added):.2f} s, at most {max(added):.2f} s, {requests} requests in {EDITS} cycles",
        "under 1 s, one request a cycle",
        max(added) < 1 and requests == EDITS,
    )


def history(root: Path) -> Iterator[Row]:
    runs, skills, cases = 1000, 50, 10
    generator = random.Random(1)
    for number in range(runs):
        # One skill in ten has a drop to find.
        rates = [0.6 if skill % 10 == 0 and number >= 500 + skill else 0.85 for skill in range(skills)]
        suites = [
            draw_run(f"skill-{skill}", number, [rate] * cases, 1, 3, generator)
            for skill, rate in enumerate(rates)
        ]
        write_record(root / "long", new_record_name(), suites)
    size = f"{runs:,} runs of {skills} skills with {cases} cases each"
    for options in ([], ["--json"]):
        seconds = median_s(3, [*SKILL_EVAL, "history", "--out", "long", *options], root)
        yield Row(
            f"`{' '.join(['history', *options])}`, {size}", f"{seconds:.2f} s", "under 2 s", seconds < 2
        )

    skill = root / "skill-0"
    write(skill / "SKILL.md", "---\nname: skill-0\ndescription: Use to greet.\n---\nSay hello.\n")
    write(skill / "evals/1.yaml", "prompt: Greet me.\nchecks:\n  - output_contains: hello\n")
    run = [*SKILL_EVAL, "run", skill, "--agent", "command", "--agent-command", "echo hello", "--out"]
    added = statistics.median(
        timed([*run, "long"], root).seconds - timed([*run, f"new-{number}"], root).seconds
        for number in range(5)
    )
    yield Row("What that history adds to a run", f"{added:.2f} s", "under 0.1 s", added < 0.1)


SECTIONS = {
    "rival": against_the_rival,
    "overhead": overhead,
    "start-up": start_up,
    "scale": scale,
    "triggers": triggers,
    "watch": watch_cycle,
    "history": history,
}


def main() -> int:
    print(f"Scripted model, {os.cpu_count()} cores, Python {sys.version.split()[0]}\n")
    print("| Measure | Measured | Target | Holds |\n|---|---|---|---|")
    missed = 0
    for name in sys.argv[1:] or SECTIONS:
        with tempfile.TemporaryDirectory() as root:
            for row in SECTIONS[name](Path(root)):
                print(
                    f"| {row.measure} | {row.measured} | {row.target} | {'yes' if row.holds else 'NO'} |",
                    flush=True,
                )
                missed += not row.holds
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
