"""The formatting of Office files, in words. It is kept apart from their text, which is searched and quoted."""

from pathlib import PurePosixPath

from skill_eval.system.documents import UnreadableError
from skill_eval.system.formatting import excel, powerpoint, word
from skill_eval.system.formatting.charts import describe_charts

_FORMATS = {".docx": word, ".xlsx": excel, ".xlsm": excel, ".pptx": powerpoint}


def has_formatting(path: str) -> bool:
    return PurePosixPath(path).suffix.lower() in _FORMATS


def describe_formatting(path: str, content: bytes) -> str:
    """Call `documents.read` first, which refuses a file that is too big."""
    module = _FORMATS[PurePosixPath(path).suffix.lower()]
    try:
        lines = [*module.describe(content), *describe_charts(content)]
    except Exception as error:  # Each library has its own ways to fail on a damaged file.
        raise UnreadableError("it could not be parsed") from error
    return "\n".join([*lines, f"Not shown: {module.NOT_SHOWN}."])
