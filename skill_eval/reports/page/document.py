"""One offline HTML file: styles, JSON data and a script, under a policy that allows nothing else."""

import base64
import hashlib
import html
import io
import json
from collections.abc import Iterable
from itertools import chain
from pathlib import Path

from skill_eval.reports.text import escape_controls

_ASSETS = Path(__file__).parent / "assets"


def build_document(
    title: str, alternative: str, styles: list[str], scripts: list[str], data: Iterable[str]
) -> bytes:
    """`alternative` names the file to read without JavaScript. `data` comes from `embed_data`."""
    style, script = _bundle(styles), _bundle(scripts)
    policy = (
        f"default-src 'none'; script-src {_hash(script)}; style-src {_hash(style)}; img-src data:; "
        "base-uri 'none'; form-action 'none'"
    )
    head = _bundle(["shell.html"]).format(
        policy=policy, title=html.escape(escape_controls(title)), style=style, alternative=alternative
    )
    page = io.BytesIO()
    for piece in chain([head], data, [f"<script>{script}</script>\n</body>\n</html>\n"]):
        # Half a surrogate pair becomes its escape, which is valid in JSON.
        page.write(piece.encode("utf-8", "backslashreplace"))
    return page.getvalue()


def embed_data(name: str, content: object) -> str:
    # With no "<" in it, the text can neither close its element nor open a comment.
    text = json.dumps(content, ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c")
    return f'<script type="application/json" id="data:{name}">{text}</script>\n'


def _bundle(names: list[str]) -> str:
    return "\n".join((_ASSETS / name).read_text(encoding="utf-8") for name in names)


def _hash(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"
