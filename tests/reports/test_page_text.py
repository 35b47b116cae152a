"""What the agent wrote, and the quotes from it, as the page shows them."""

import pytest
from playwright.sync_api import expect

from skill_eval.models.transcript import ToolCall
from skill_eval.models.trial import InputFile, Inputs
from skill_eval.reports.page import excerpts
from tests.analysis.builders import suite
from tests.reports.pages import open_trial, unfold_all
from tests.reports.samples import Blobs, answer, graded, hostile_suite

FRAGILE = (
    "| a | b |\n|---|---|\n| x | grep y | wc |\n\n2*3*4 in __init__.py\n\n1. one\n7. seven\n\n  &amp; \\* <b>"
)

# The left edge of each word, wherever it is within the element.
LEFT_EDGES = """(element, words) => words.map(word => {
  const walker = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
  while (!walker.nextNode().data.includes(word));
  const range = new Range(), start = walker.currentNode.data.indexOf(word);
  range.setStart(walker.currentNode, start);
  range.setEnd(walker.currentNode, start + word.length);
  return range.getBoundingClientRect().left;
})"""


def from_left_to_right(element, words):
    return [word for _, word in sorted(zip(element.evaluate(LEFT_EDGES, words), words, strict=True))]


def test_a_reply_is_exact_and_its_rendering_is_a_click_away(report):
    page = open_trial(report, FRAGILE, evidence="__init__.py")
    assert page.locator(".reply").inner_text() == FRAGILE
    page.get_by_role("button", name="Render Markdown").click()
    expect(page.locator(".reply td").first).to_be_visible()
    expect(page.locator(".reply .exact")).to_be_hidden()
    expect(page.get_by_text("Rendering can drop or change characters")).to_be_visible()

    page.get_by_role("button", name="Show in the record").click()
    expect(page.locator("mark")).to_be_focused()
    assert page.locator(".reply").inner_text() == FRAGILE


def test_a_reply_with_no_room_for_its_rendering_stays_exact(report, monkeypatch):
    monkeypatch.setattr(excerpts, "TRANSCRIPT_BUDGET", len(FRAGILE) + 10)
    page = open_trial(report, FRAGILE)
    page.get_by_role("button", name="Render Markdown").click()
    assert page.locator(".reply .exact:visible").inner_text() == FRAGILE
    expect(page.get_by_text("no room to render")).to_be_visible()


@pytest.mark.parametrize("line", ["שלום Python עולם", "مرحبا Python بالعالم", "Python היא שפה טובה"])
def test_a_right_to_left_line_with_a_latin_word_reads_from_the_right(report, line):
    blobs, words = Blobs(), line.split()
    call = ToolCall(name="Bash", input={"command": "cat"}, result=line)
    changes = (blobs.change("a.md", line.encode()),)
    page = open_trial(
        report,
        f"In English first\n\n{line}",
        call,
        changes=changes,
        blobs=blobs,
        text=line,
        reason=f"{line}.",
    )
    unfold_all(page)
    for place in (".reply", ".claim", ".reason", ".miss >> nth=0", ".tool .inside", ".diff", ".preview"):
        assert from_left_to_right(page.locator(place), words) == words[::-1], place
    assert from_left_to_right(page.locator(".reply"), ["first", "In"]) == ["In", "first"]
    page.get_by_role("button", name="Render Markdown").click()
    assert from_left_to_right(page.locator(".reply .prose"), words) == words[::-1]


def test_code_and_english_keep_their_direction_around_hebrew(report):
    page = open_trial(report, 'print("שלום Python עולם", end)')
    expected = ["print", "עולם", "Python", "שלום", "end"]
    assert from_left_to_right(page.locator(".reply"), expected) == expected


def test_joiners_and_direction_marks_work(report):
    flag = "\U0001f3f4\U000e0067\U000e0062\U000e0065\U000e006e\U000e0067\U000e007f"
    text = f"PDF\u200c\u0647\u0627 C++\u200e \u200f(1) 👩\u200d💻 a\u2060b {flag}"
    page = open_trial(report, text, text=text)
    assert page.locator(".reply").text_content() == page.locator(".claim").text_content() == text


def test_what_could_disguise_text_is_spelled_out_everywhere(report):
    blobs, text = Blobs(), "a\u202eb\u2067c\u200bd\U000e0041e\x07f"
    changes = (
        blobs.change(f"{text}.py", text.encode()),
        blobs.change("a.html", b"<p>a&#x202e;b<bdo dir=rtl>c</bdo>"),
    )
    page = report(hostile_suite(text, changes), suite({"a": "+"}), blobs=blobs)
    page.locator(".opener").first.click()
    page.get_by_role("button", name="Render Markdown").first.click()
    unfold_all(page)
    everything = page.locator("main").evaluate("main => main.outerHTML") + page.title()
    assert not set(everything) & set("\u202e\u2067\u200b\x07") and "<bdo" not in everything
    expect(page.locator(".diff").first).to_have_text(r"+a\u202eb\u2067c\u200bd\U000e0041e\x07f")
    expect(page.locator(".preview")).to_have_text(r"a\u202ebc")


@pytest.mark.parametrize(
    ("reply", "quote", "before", "marked"),
    [
        ("Note this. No, never.", "No", "Note this. ", "No"),
        ("casino no_op no", "no", "casino no_op ", "no"),
        ("Use 420 or 42", "42", "Use 420 or ", "42"),
        ("答えはいいえです", "いいえ", "答えは", "いいえ"),
        ("an excerpt that was cut", "cerpt that was c", "an ex", "cerpt that was c"),
        ("I **used** for_each", "used for_each", "I **", "used** for_each"),
        ("a\x1b[1mb\x07c\r\nd", "ab\x07c\r\nd", "", "ab\\x07c\nd"),
    ],
)
def test_a_quote_marks_its_own_words(report, reply, quote, before, marked):
    page = open_trial(report, reply, evidence=quote)
    assert "".join(page.locator("mark").all_text_contents()) == marked
    assert page.locator(".reply .exact").inner_html().startswith(f"{before}<mark")


def test_a_short_quote_that_is_only_part_of_a_word_marks_nothing(report):
    page = open_trial(report, "Note this.", evidence="No")
    expect(page.locator(".reply")).to_have_text("Note this.")
    expect(page.locator("mark")).to_have_count(0)


def test_a_quote_in_a_tool_result_opens_its_call_and_beats_a_loose_match(report):
    call = ToolCall(name="Bash", input={"command": "ls"}, result="one\nsecond.txt\n")
    skill = ToolCall(name="Skill", result="Look for second.txt", about_skill=True)
    page = open_trial(report, "The second txt", skill, call, evidence="second.txt")
    expect(page.locator(".tool", has_text="Bash").locator("mark")).to_be_visible()


@pytest.mark.parametrize(
    "where", ["the twentieth file", "outside the diff", "far down", "an input", "the system"]
)
def test_a_quote_is_linked_from_anywhere_in_the_record(report, where):
    blobs, filler = Blobs(), b"line\n" * 10
    changes = [blobs.change(f"{n}.txt", b"other") for n in range(19)]
    changes += [
        blobs.change("late.txt", b"in the twentieth file"),
        blobs.change("edited.txt", b"outside the diff\n" + filler + b"new", b"outside the diff\n" + filler),
        blobs.change("long.txt", (b"x" * 99 + b"\n") * 4000 + b"far down"),
    ]
    given = InputFile(path="given.txt", blob=blobs.add(b"in an input"))
    inputs = Inputs(system_prompt="in the system prompt", files=(given, InputFile(path="not-kept.txt")))
    attempt = answer("Done", changes=changes).model_copy(update={"inputs": inputs})
    page = report(suite({"a": [graded(attempt, evidence=where)]}), blobs=blobs, at="#guide/a")
    page.get_by_role("button", name="Show in the record").click()
    expect(page.locator("mark")).to_have_text(where)
    expect(page.locator("mark")).to_be_in_viewport()
