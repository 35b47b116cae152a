"""The images, frames and PDF pages of one request, within what the API takes."""

from dataclasses import dataclass

from skill_eval.english import pluralize
from skill_eval.judge.truncation import InputSection, Share
from skill_eval.system.documents import DocumentContent, Picture, UnreadableError
from skill_eval.system.frames import Sample, sample_frames

MOST_PICTURES = 30
"""Images and PDF pages in one request. Each takes up to about 3,000 tokens of the judge's window."""
MOST_ATTACHED_BYTES = 15 * 1024 * 1024
"""Encoded, this leaves room for the text under the API's 32 MB for a request."""
MOST_FRAMES = 8
_NO_ROOM = f"a request holds {MOST_PICTURES} images or pages, and {MOST_ATTACHED_BYTES >> 20} MB of them"


@dataclass(frozen=True)
class _Animation:
    """Or a TIFF file of several pages."""

    section: InputSection
    document: DocumentContent
    content: bytes

    @property
    def noun(self) -> str:
        return "page" if self.document.form.startswith("TIFF") else "frame"


class Pictures:
    def __init__(self) -> None:
        self._count = self._bytes = 0
        self._animations: list[_Animation] = []
        self.notes: list[str] = []

    def attach(self, section: InputSection, picture: Picture) -> None:
        """Raises `UnreadableError` if the request cannot hold it."""
        if not self._take([picture]):
            raise UnreadableError(_NO_ROOM)
        section.attachment = picture.block

    def add_animation(self, section: InputSection, document: DocumentContent, content: bytes) -> None:
        """For a section that has its first frame attached."""
        self._animations.append(_Animation(section, document, content))

    def with_frames(self, sections: list[InputSection]) -> list[InputSection]:
        """Adds each animation's frames after it. They share the room that is left once every file has a picture."""
        frames = {}
        # The shortest first, so that the others get what those do not need.
        waiting = sorted(self._animations, key=lambda animation: animation.document.frames)
        for done, animation in enumerate(waiting):
            spare = (MOST_PICTURES - self._count) // (len(waiting) - done)
            count = min(1 + spare, MOST_FRAMES, animation.document.frames)
            frames[id(animation.section)] = self._frame_sections(animation, count)
        return [each for section in sections for each in (section, *frames.get(id(section), ()))]

    def _take(self, pictures: list[Picture]) -> bool:
        count = self._count + sum(picture.pages for picture in pictures)
        size = self._bytes + sum(len(picture.content) for picture in pictures)
        if count > MOST_PICTURES or size > MOST_ATTACHED_BYTES:
            return False
        self._count, self._bytes = count, size
        return True

    def _take_sample(self, animation: _Animation, count: int) -> Sample:
        while True:
            sample = sample_frames(animation.content, count)
            # The first frame has its room already.
            if self._take([frame.picture for frame in sample.frames[1:]]):
                return sample
            count //= 2

    def _frame_sections(self, animation: _Animation, count: int) -> list[InputSection]:
        section, total, noun = animation.section, animation.document.frames, animation.noun
        summary = f"{animation.document.form}, {pluralize(total, noun)}"
        try:
            sample = self._take_sample(animation, count)
        except UnreadableError as error:
            section.text = f"{summary}; only the first is attached next. The others were not read: {error}"
            self.notes.append(
                f"The judge got only the first of the {total:,} {noun}s of {section.path}: {error}."
            )
            return []
        if sample.timing:
            summary += f"; the animation {sample.timing}"
        section.attachment = None
        section.text = f"{summary}. All {noun}s follow."
        if (shown := len(sample.frames)) < total:
            section.text = f"{summary}. Shown next, evenly spaced: {shown}. Left out: {total - shown:,}."
            self.notes.append(f"The judge got {shown} of the {total:,} {noun}s of {section.path}.")
        sections = []
        for frame in sample.frames:
            title = f"{noun} {frame.number} of {total}: {section.path}"
            text = f"at {frame.start_ms / 1000:g} s; attached next" if sample.timing else "attached next"
            sections.append(InputSection(title, text, Share.MESSAGES, section.path, frame.picture.block))
        return sections
