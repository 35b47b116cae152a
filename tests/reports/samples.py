"""Runs to report on. They go through the real analysis."""

from skill_eval.analysis import analyse
from skill_eval.models.eval_changes import EvalChanges
from skill_eval.models.transcript import Message, ToolCall, Transcript, Usage
from skill_eval.models.trial import Attempt, Fault, FileChange, Grade
from skill_eval.system.files import digest_bytes
from tests.analysis.builders import BASE, WITH, WITHOUT, alike, case, suite, trial, whole_run

HOSTILE = (
    "</script><script>window.hacked=1</script> <img src=http://127.0.0.1:9/a onerror=window.hacked=1>"
    " a|b `tick` [link](http://127.0.0.1:9/b) ![image](http://127.0.0.1:9/c) </details> <!-- @someone #12\n"
    "::error::boom\n  ::stop-commands::x\nsee ##[error]bang \x1b]0;title\x07 \x00 [bold red]loud[/] :smile: ``` é🙂"
)


class Blobs(dict):
    def add(self, content):
        self[digest_bytes(content)] = content
        return digest_bytes(content)

    def change(self, path, content, before=None):
        kind = "modified" if before else "added"
        return FileChange(
            path=path,
            kind=kind,
            size=len(content),
            blob=self.add(content),
            before=before and self.add(before),
        )


def analysed(*suites, **fields):
    run, trials = whole_run(*suites, **{"cases_found": sum(each.cases_found for each, _ in suites), **fields})
    return analyse(run, trials), trials


def results_of(table, *cases, **options):
    return analysed(suite(table, cases, **options))[0]


def answer(reply, *events, changes=(), cost=0.01, **transcript):
    events = (Message(role="user", text="Go"), *events, Message(role="assistant", text=reply))
    usage = Usage(cost_usd=cost, input_tokens=100)
    return Attempt(
        transcript=Transcript(events=events, usage=usage, **transcript), changes=changes, duration_s=1
    )


def graded(attempt, passed=False, text="Says hello", **fields):
    return trial(attempt=attempt, grades=(Grade(id="c1", text=text, passed=passed, judged=True, **fields),))


def hostile_suite(text=HOSTILE, changes=()):
    """The text in every place that an author or a model can write to."""
    call = ToolCall(name="Bash", input={"command": text}, result=text, refused=True, allow_with=text)
    failing = graded(answer(text, call, changes=changes), text=text, evidence=text, reason=text)
    broken = trial("E", fault=Fault(message=text), notes=(text,))
    named = case(text, category=text)
    table = {text: {text + "s": [failing, broken], text + "b": [graded(answer(text), True, text)]}}
    return suite(
        table, [named], name=text, subject=text + "s", run={"notes": (text,), "suggestions": (text,)}
    )


def helpful_skills(count, **extra_cases):
    """Skills that pass, and that do better than no skill."""
    table = alike(5, {WITH: "+++ +++ +++", WITHOUT: "+-- +-- ++-"}) | extra_cases
    return [suite(table, name=f"skill-{number:02}") for number in range(count)]


def map_skill(name, now, before="+++ +++ +++ +++"):
    """Numbered cases with assertions of a usual length, compared with main. `now` has each case's trials."""
    texts = [
        "Places the restaurant markers below the route line, so that the route stays visible",
        "Uses the data-driven styling of a symbol layer rather than one HTML marker for each place",
        "Explains which zoom levels show the labels",
    ]

    def trials(words):
        made = []
        for marks in words.split():
            grades = [
                Grade(
                    id=f"c{n}", text=texts[n], passed=mark == "+", evidence="map.addLayer(pins)", reason="No."
                )
                for n, mark in enumerate(marks)
            ]
            made.append(trial(attempt=answer("Done", model="claude-opus-5-6"), grades=tuple(grades)))
        return made

    prompt = {"prompt": "Add restaurants to my route map, and keep the route easy to see"}
    cases = [case(str(n), len(texts)).model_copy(update=prompt) for n in range(1, len(now) + 1)]
    table = {
        each.id: {WITH: trials(words), BASE: trials(before)} for each, words in zip(cases, now, strict=True)
    }
    return suite(table, cases, name=name, base_ref="main")


def regression():
    """A change that makes one of two skills worse."""
    steady = map_skill("map-tokens", ["++- ++- ++- +++", "+++ +++ +++ +++"], before="++- +++ +++ +++")
    worse = map_skill("map-style", ["--+ --+ --+ --+"] * 3)
    evals = EvalChanges(base_ref="main", commit="0" * 40)
    return analysed(steady, worse, eval_changes=evals)[0]
