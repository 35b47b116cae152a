"""Keeps secrets out of what `init` sends to a model or copies into a repository.

A run masks only the secrets that it knows, since a skill may be graded on finding a key. Here nothing is graded,
and the text is about to be committed, so whatever looks like a secret goes too.
"""

import re
from collections.abc import Mapping
from fnmatch import fnmatchcase
from pathlib import PurePosixPath

from skill_eval.system import documents
from skill_eval.system.redaction import MASK
from skill_eval.workspace.variables import redactor_for

_SECRET_FILES = """.env .env.* *.env .envrc .netrc _netrc .npmrc .pypirc .pgpass .htpasswd .git-credentials
    id_rsa* id_dsa* id_ecdsa* id_ed25519* *.pem *.key *.p12 *.pfx *.jks *.keystore *.kdbx *.tfstate *.tfstate.*
    credentials .credentials* credentials.json auth.json kubeconfig secrets.json secrets.y*ml secrets.toml
    service-account*.json""".split()  # noqa: SIM905
_SECRET_FOLDERS = frozenset({".ssh", ".aws", ".gnupg", ".kube", ".docker", ".azure", "secrets"})
_TEMPLATES = (".example", ".sample", ".template", ".dist")

_NAME = (
    r"(?:(?i:pass(?:word|wd|phrase)|secret|token|credentials?|(?:api|access|account|private|secret)[_ -]?key)"
    r"|_KEY|_PASS|_PWD|_PAT)"
)
# Each repeat is bounded, or ends at the first character that does not fit, so a long line takes no long time.
_PATTERNS = (
    r"(?s)(?P<secret>-----BEGIN [A-Z ]{0,30}PRIVATE KEY(?: BLOCK)?-----.*?(?:-----END [A-Z ]{0,40}-----|\Z))",
    r"(?<![\w-])(?P<secret>(?:sk-|[sr]k_(?:live|test)_|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|npm_|hf_|pypi-|AIza)"
    r"(?=[\w-]{0,80}[\dA-Z])[\w-]{16,})",
    r"\b(?P<secret>A[KS]IA[A-Z\d]{16})\b",
    r"(?<![\w-])(?P<secret>eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*)",
    r"hooks\.slack\.com/services/(?P<secret>[\w/]{20,})",
    r"://[^/:@\s]{0,100}:(?P<secret>(?![$<{\[])[^/@\s]{1,200})@",
    r"(?:\b(?i:bearer)|(?i:authorization)[\"']?: [\"']?Basic) (?P<secret>(?=[\w.~+/-]{0,80}[\d=])[\w.~+/=-]{12,})",
    # A value in quotes, unless it is a template or the name of a variable.
    rf"{_NAME}[\"']?[ \t]*(?::=|=>|[:=])[ \t]*(?P<quote>[\"'])"
    r"(?P<secret>(?![$<{\[]|[A-Z_]+[\"'])[^\"'\n]{6,500})(?P=quote)",
    # A bare value has a letter and a digit, which tells it from code, a count and the next word of a sentence.
    rf"{_NAME}(?:[\"']?[ \t]*[:=][ \t]*| is | )(?P<secret>(?=\S{{0,80}}\d)(?=\S{{0,80}}[A-Za-z])"
    r"[\w+/!@#%^*~-][\w+/!@#$%^*~=-]{7,500}+(?:\.(?=[\w+/=-]{0,80}\d)[\w+/=-]{8,500}+)*+)(?![(\[]|\.\w)",
    # As in an .env file, where a plain word is a value too.
    rf"(?m)^[ \t]*(?:export )?[A-Z_\d]{{0,60}}{_NAME}=(?P<secret>(?![$<{{\[\"'])[^\s()]{{6,500}})$",
)
_LOOKS_SECRET = [re.compile(pattern) for pattern in _PATTERNS]
_HOME = re.compile(r"(?<![\w.~-])(?:/home/|/Users/|[A-Za-z]:[/\\]Users[/\\])[\w.-]+(?=[/\\]|$)")


def is_secret_file(path: str) -> bool:
    """Whether its name says that it is there to hold secrets."""
    file = PurePosixPath(path.lower())
    if file.suffix in _TEMPLATES:
        return False
    in_secret_folder = not _SECRET_FOLDERS.isdisjoint(file.parent.parts)
    return in_secret_folder or any(fnmatchcase(file.name, pattern) for pattern in _SECRET_FILES)


class Masker:
    def __init__(self, environ: Mapping[str, str], project: str = "") -> None:
        """`project` is the folder that a conversation took place in, maybe on another machine."""
        self._redactor = redactor_for((), environ)
        self._project = _match_folder(project)
        homes = [environ.get("HOME", ""), environ.get("USERPROFILE", "")]
        if found := _HOME.match(project):
            homes.append(found[0])
        self._homes = list(filter(None, map(_match_folder, homes)))

    def learn(self, secret_file: str) -> None:
        """Also mask this file's values wherever else they turn up, such as in a prompt."""
        for pattern in _LOOKS_SECRET:
            self._redactor.add(found["secret"] for found in pattern.finditer(secret_file))

    def mask(self, text: str) -> str:
        text = self._redactor.text(text)
        for pattern in _LOOKS_SECRET:
            text = pattern.sub(_mask_secret, text)
        for home in self._homes:
            text = home.sub(lambda found: "~" + (found["slash"] or ""), text)
        return text

    def mask_message(self, text: str) -> str:
        """Also makes the project's paths relative, and masks any home. In a file, /home/node may be meant."""
        if self._project:
            text = self._project.sub(lambda found: "" if found["slash"] else ".", text)
        return _HOME.sub("~", self.mask(text))

    def finds_secret_in(self, name: str, content: bytes) -> bool:
        """For a file that is not text, and so cannot be masked."""
        text = documents.words_in(name, content) or content.decode("latin-1")
        return self.mask(text).count(MASK) > text.count(MASK)


def _match_folder(folder: str) -> re.Pattern[str] | None:
    """With slashes of either kind, and with the slash after it if a name follows. None for the root."""
    parts = re.split(r"[/\\]", folder.rstrip("/\\"))
    if len(parts) < 2:
        return None
    spelled = r"[/\\]{1,2}".join(map(re.escape, parts)).removeprefix(r"[/\\]{1,2}")
    start = "" if parts[0] else "/"
    return re.compile(rf"(?<![\w.~-]){start}{spelled}(?:(?P<slash>[/\\]{{1,2}})(?=[\w.*])|(?![\w-]|\.\w))")


def _mask_secret(found: re.Match[str]) -> str:
    start, end = found.span("secret")
    return found.string[found.start() : start] + MASK + found.string[end : found.end()]
