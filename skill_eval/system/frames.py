"""Evenly spaced frames of an animation, or pages of a TIFF file. A model sees only the first of a whole file."""

import io
from dataclasses import dataclass

from skill_eval.system.documents import (
    LONGEST_EDGE,
    MOST_PIXELS,
    Picture,
    UnreadableError,
    count_frames,
    to_jpeg,
)

MOST_DECODED_PIXELS = 1_000_000_000
"""A frame is drawn over those before it, so all are decoded."""
MOST_DECODED_FRAMES = 10_000
_LONGEST_ANIMATION_EDGE = 1000


@dataclass(frozen=True)
class Frame:
    number: int
    """Counted from 1."""
    start_ms: float
    picture: Picture


@dataclass(frozen=True)
class Sample:
    frames: list[Frame]
    timing: str | None
    """How long it plays and how often. None for pages."""


def sample_frames(content: bytes, count: int) -> Sample:
    """`count` frames, the first and the last among them. Raises `UnreadableError`."""
    try:
        return _sample(content, count)
    except UnreadableError:
        raise
    except Exception as error:  # Pillow has many ways to fail on a damaged file.
        raise UnreadableError("a later one is damaged") from error


def _sample(content: bytes, count: int) -> Sample:
    from PIL import Image

    with Image.open(io.BytesIO(content)) as image:
        total = count_frames(image)
        if total > MOST_DECODED_FRAMES:
            raise UnreadableError(f"there are over {MOST_DECODED_FRAMES:,}")
        wanted = {round(step * (total - 1) / max(count - 1, 1)) for step in range(count)}
        is_animation = image.format != "TIFF"
        edge = _LONGEST_ANIMATION_EDGE if is_animation else LONGEST_EDGE
        repeats = "loops for ever" if image.info.get("loop") == 0 else "does not loop for ever"
        first = int(bool(image.info.get("default_image")))
        frames, elapsed_ms, decoded = [], 0.0, 0
        indexes = range(total) if is_animation else sorted(wanted)
        for index in indexes:
            image.seek(first + index)
            pixels = image.width * image.height
            decoded += pixels
            if pixels > MOST_PIXELS or decoded > MOST_DECODED_PIXELS:
                raise UnreadableError("they have too many pixels")
            image.load()  # WebP tells a frame's duration only now.
            if index in wanted:
                frames.append(Frame(index + 1, elapsed_ms, to_jpeg(image, edge)))
            elapsed_ms += image.info.get("duration", 0)
    return Sample(frames, f"lasts {elapsed_ms / 1000:g} s and {repeats}" if is_animation else None)
