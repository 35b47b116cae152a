"""Which of the host's variables a trial gets. Everything not named here stays out."""

import os
import site
import sys
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

NETWORK = """
    HTTP_PROXY HTTPS_PROXY NO_PROXY ALL_PROXY http_proxy https_proxy no_proxy all_proxy
    SSL_CERT_FILE SSL_CERT_DIR NODE_EXTRA_CA_CERTS
"""
_GENERAL = f"""
    PATH LANG LANGUAGE LC_* TZ USER LOGNAME CI
    SYSTEMROOT SYSTEMDRIVE WINDIR COMSPEC PATHEXT PROGRAMFILES PROGRAMDATA CLAUDE_CODE_GIT_BASH_PATH
    {NETWORK} REQUESTS_CA_BUNDLE CURL_CA_BUNDLE GIT_SSL_CAINFO PIP_CERT
    LD_LIBRARY_PATH DYLD_LIBRARY_PATH PKG_CONFIG_PATH PYTHONPATH PYTHONHOME PYTHONUSERBASE VIRTUAL_ENV CONDA_PREFIX
    PYENV_VERSION NODE_PATH NPM_CONFIG_PREFIX npm_config_prefix PNPM_HOME JAVA_HOME GOROOT GOMODCACHE GEM_HOME GEM_PATH
    DOTNET_ROOT RUSTUP_TOOLCHAIN
"""

# Toolchains find themselves through the home folder, which a trial does not share.
_TOOLCHAIN_HOMES = {
    "PYENV_ROOT": ".pyenv",
    "RBENV_ROOT": ".rbenv",
    "NVM_DIR": ".nvm",
    "VOLTA_HOME": ".volta",
    "ASDF_DATA_DIR": ".asdf",
    "MISE_DATA_DIR": ".local/share/mise",
    "MISE_CONFIG_DIR": ".config/mise",
    "RUSTUP_HOME": ".rustup",
    "CARGO_HOME": ".cargo",
    "GOPATH": "go",
    "UV_PYTHON_INSTALL_DIR": ".local/share/uv/python",
    "PUPPETEER_CACHE_DIR": ".cache/puppeteer",
}
_CACHE_FOLDERS = {"darwin": "Library/Caches", "win32": "AppData/Local"}


@dataclass(frozen=True)
class LiveTool:
    variables: str
    config: Mapping[str, str]
    """The variable that points at each of its config files, and where that is by default, from the home."""


LIVE_TOOLS = {
    "gh": LiveTool("GH_* GITHUB_TOKEN GITHUB_ENTERPRISE_TOKEN", {"GH_CONFIG_DIR": ".config/gh"}),
    "kubectl": LiveTool("KUBERNETES_SERVICE_* USE_GKE_GCLOUD_AUTH_PLUGIN", {"KUBECONFIG": ".kube/config"}),
    "gcloud": LiveTool(
        "CLOUDSDK_* GCLOUD_PROJECT GCP_PROJECT GOOGLE_CLOUD_* GOOGLE_APPLICATION_CREDENTIALS GOOGLE_GHA_CREDS_PATH",
        {"CLOUDSDK_CONFIG": ".config/gcloud"},
    ),
    "aws": LiveTool(
        "AWS_*", {"AWS_CONFIG_FILE": ".aws/config", "AWS_SHARED_CREDENTIALS_FILE": ".aws/credentials"}
    ),
    "az": LiveTool("AZURE_*", {"AZURE_CONFIG_DIR": ".azure"}),
}

# No wildcard passes these to a trial: they pay for the model, or belong to the action.
_WITHHELD = (
    *("ANTHROPIC_*", "CLAUDE_CODE_OAUTH_*", "CLAUDE_CODE_CLIENT_KEY*", "AWS_BEARER_TOKEN_BEDROCK"),
    *("OPENAI_API_KEY", "CODEX_API_KEY", "CURSOR_API_KEY", "COPILOT_GITHUB_TOKEN", "INPUT_*"),
)


def _matches_any(name: str, patterns: Iterable[str]) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in patterns)


def pick(environ: Mapping[str, str], patterns: str) -> dict[str, str]:
    """The variables that match one of the space-separated `patterns`."""
    globs = patterns.split()
    return {name: value for name, value in environ.items() if _matches_any(name, globs)}


def home_of(environ: Mapping[str, str]) -> Path | None:
    home = environ.get("HOME") or environ.get("USERPROFILE")
    return Path(home) if home else None


def at_home(environ: Mapping[str, str], defaults: Mapping[str, str]) -> dict[str, str]:
    """Each variable as it is set, or else pointing at its default place in the user's home, if that exists."""
    home = home_of(environ)
    found = {}
    for name, default in defaults.items():
        if environ.get(name):
            found[name] = environ[name]
        elif home and (home / default).exists():
            found[name] = str(home / default)
    return found


def general(environ: Mapping[str, str]) -> dict[str, str]:
    """What any program needs in order to find the tools and packages that are installed."""
    browsers = {"PLAYWRIGHT_BROWSERS_PATH": f"{_CACHE_FOLDERS.get(sys.platform, '.cache')}/ms-playwright"}
    env = pick(environ, _GENERAL) | at_home(environ, _TOOLCHAIN_HOMES | browsers)
    # No terminal shows a trial's output, and it should not depend on the one that started the run.
    env["TERM"] = "dumb"
    # A trial runs in another folder, where a relative entry would lead elsewhere.
    folders = env.get("PATH", os.defpath).split(os.pathsep)
    env["PATH"] = os.pathsep.join(str(Path(folder).absolute()) for folder in folders if folder)
    if home := home_of(environ):
        env.setdefault(
            "PYTHONUSERBASE", str(home / ".local") if sys.platform == "linux" else site.getuserbase()
        )
    return env


def for_tool(environ: Mapping[str, str], tool: str) -> dict[str, str]:
    """A live tool's own variables and config."""
    live = LIVE_TOOLS[tool]
    own = pick(environ, live.variables) | at_home(environ, live.config)
    return {name: value for name, value in own.items() if not _matches_any(name, _WITHHELD)}


def names_to_pass(environ: Mapping[str, str], patterns: Iterable[str]) -> tuple[str, ...]:
    """The variables that `--pass-env` means. A model's credentials must be named in full."""
    patterns = tuple(patterns)
    wanted = (name for name in environ if _matches_any(name, patterns))
    return tuple(sorted(name for name in wanted if name in patterns or not _matches_any(name, _WITHHELD)))


def without_model_credentials(environ: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in environ.items() if not _matches_any(name, _WITHHELD)}
