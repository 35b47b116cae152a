import base64
import io
import re

import pytest
from PIL import Image

from skill_eval.judge import pictures
from skill_eval.judge.judge_input import build_judge_input
from tests.judge.test_attachments import image, pdf, shown
from tests.support.context import added, make_context


def animation(kind, count, **options):
    """Frame n, from 0, is a gray of 10 n."""
    first, *rest = [Image.new("RGB", (8, 8), (10 * n,) * 3) for n in range(count)]
    options = {"duration": 100, "loop": 0, "lossless": True, **options}
    first.save(buffer := io.BytesIO(), kind, save_all=True, append_images=rest, **options)
    return buffer.getvalue()


def frames_in(hearing):
    images = [
        Image.open(io.BytesIO(base64.b64decode(each["source"]["data"]))) for each in hearing.attachments
    ]
    return [round(each.convert("L").getpixel((4, 4)) / 10) for each in images]


@pytest.mark.parametrize("kind", ["gif", "webp", "png"])
def test_an_animation_comes_as_evenly_spaced_frames(kind):
    hearing = shown(added(f"a.{kind}", animation(kind, 22)))
    assert frames_in(hearing) == list(range(0, 22, 3))
    assert re.findall(r"frame (\d+) of 22", hearing.text) == [str(n + 1) for n in range(0, 22, 3)]
    for part in ("22 frames", "lasts 2.2 s and loops for ever", "Left out: 14", "at 2.1 s"):
        assert part in hearing.text
    assert hearing.notes == (f"The judge got 8 of the 22 frames of a.{kind}.",)


def test_a_tiff_file_comes_page_by_page():
    hearing = shown(added("scan.tif", animation("tiff", 3)))
    assert (frames_in(hearing), hearing.notes) == ([0, 1, 2], ())
    assert "page 3 of 3: scan.tif" in hearing.text
    assert "lasts" not in hearing.text


def test_the_still_of_an_animated_png_is_no_frame():
    assert frames_in(shown(added("a.png", animation("png", 4, default_image=True)))) == [1, 2, 3]


def test_frames_take_only_the_room_that_other_pictures_leave():
    gifs = [added(f"{n}.gif", animation("gif", 20)) for n in range(3)]
    hearing = shown(*gifs, *(added(f"{n}.png", image()) for n in range(21)))
    assert len(hearing.attachments) == pictures.MOST_PICTURES
    assert hearing.notes == tuple(f"The judge got 3 of the 20 frames of {n}.gif." for n in range(3))


def test_frames_keep_to_the_limit_on_bytes(monkeypatch):
    monkeypatch.setattr(pictures, "MOST_ATTACHED_BYTES", 1500)
    assert frames_in(shown(added("a.gif", animation("gif", 20)))) == [0, 19]


def test_an_animation_with_a_damaged_frame_says_so():
    hearing = shown(added("a.png", animation("png", 5)[:-40]))
    assert frames_in(hearing) == [0]
    assert "The others were not read: a later one is damaged" in hearing.text
    assert "only the first of the 5 frames" in hearing.notes[0]


def test_a_server_that_takes_no_pictures_gets_the_text_of_a_pdf_and_word_of_an_image():
    run = make_context(changes=[added("a.gif", animation("gif", 3)), added("r.pdf", pdf("Total is 42"))])
    record = build_judge_input(run, "").without("image").without("document")
    assert {block["type"] for block in record.blocks} == {"text"}
    assert "Total is 42" in record.blocks[-1]["text"]
    assert "the text but not the pages of r.pdf" in record.notes[-1]
    assert record.contains_quote("Total is 42")
    assert list(map(str, record.unread)) == ["a.gif (the judge's server takes no images)"]
