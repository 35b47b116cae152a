from pydantic import BaseModel, ConfigDict

FORMAT = 1
"""The version of every stored file. Raising it needs a tested migration in `running/store.py`."""


class Record(BaseModel):
    """An immutable value that survives a round trip through JSON."""

    # Building validators on first use keeps start-up short.
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)
