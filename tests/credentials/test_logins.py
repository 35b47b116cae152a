"""Whatever Claude Code itself runs with, a trial and the judge run with. Every login here is made up."""

import hashlib
import json
import os
import ssl
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

import skill_eval
from skill_eval import InputError, dry_run
from skill_eval.agents.claude_code import ClaudeCode
from skill_eval.credentials.login import find_credentials
from skill_eval.errors import MissingCredentialsError
from skill_eval.models.trial_config import TrialConfig
from skill_eval.settings import Settings
from skill_eval.system import environment
from skill_eval.testing import Say, ScriptedModel
from skill_eval.workspace.variables import base_env, copy_tool_logins, redactor_for
from tests.support import bash, load_skill, need, play, write
from tests.support.runs import agent_requests, judge_requests, make_skill, only_trial, run

SECRET, OTHER, REFRESH = "made-up-Secret-0123456789", "made-up-Other-9876543210", "made-up-Refresh-55555555"
BEARER = f"Bearer {SECRET}"
JUDGED = {"a": {"criteria": ["Says hello"]}}
CONFIG = TrialConfig(prompt="hello")


def at_home(files):
    texts = {
        name: text if isinstance(text, str | bytes) else json.dumps(text) for name, text in files.items()
    }
    return write(Path(os.environ["HOME"]), texts)


def settings(**keys):
    return {".claude/settings.json": keys}


def login(plan="max", **more):
    oauth = {"accessToken": SECRET, "refreshToken": REFRESH, "expiresAt": 4e12, "subscriptionType": plan}
    return {".claude/.credentials.json": {"claudeAiOauth": oauth | more}}


def profile(name, **more):
    return {
        f".config/anthropic/configs/{name}.json": {
            "version": "1.0",
            "authentication": {"type": "user_oauth"},
        },
        f".config/anthropic/credentials/{name}.json": {
            "type": "oauth_token",
            "access_token": SECRET,
            "refresh_token": REFRESH,
            "expires_at": 4_000_000_000,
        }
        | more,
    }


def files_in(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def sent(request):
    return request.headers.get("x-api-key"), request.headers.get("authorization")


@pytest.fixture
def given(monkeypatch):
    def set_variables(**variables):
        for name, value in variables.items():
            monkeypatch.setenv(name, str(value))

    return set_variables


@pytest.fixture
def model(here, serve, monkeypatch):
    """A scripted model, a judged skill and no credentials."""
    scripted = serve(play(load_skill(), "hello"))
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    make_skill(here, JUDGED)
    return scripted


@pytest.fixture
def programs(here, given):
    def put_on_path(**scripts):
        write(here / "bin", {name: f"#!/bin/sh\n{script}\n" for name, script in scripts.items()})
        given(PATH=f"{here / 'bin'}{os.pathsep}{os.environ['PATH']}")

    return put_on_path


HELPER = settings(apiKeyHelper="cat ~/key") | {"key": SECRET}
LOGINS = {
    "a key": ({"ANTHROPIC_API_KEY": SECRET}, {}, (SECRET, None)),
    "a gateway's token": ({"ANTHROPIC_AUTH_TOKEN": SECRET}, {}, (None, BEARER)),
    "a key and a token": ({"ANTHROPIC_API_KEY": OTHER, "ANTHROPIC_AUTH_TOKEN": SECRET}, {}, (OTHER, BEARER)),
    "a subscription's token": ({"CLAUDE_CODE_OAUTH_TOKEN": SECRET}, {}, (None, BEARER)),
    "a Claude login": ({}, login(), (None, BEARER)),
    "a Console login": ({}, {".claude.json": {"primaryApiKey": SECRET}}, (SECRET, None)),
    "a key helper": ({}, HELPER, (SECRET, BEARER)),
    "a key helper beside a key": ({"ANTHROPIC_API_KEY": OTHER}, HELPER, (OTHER, BEARER)),
    "settings over the environment": (
        {"ANTHROPIC_API_KEY": OTHER},
        settings(env={"ANTHROPIC_API_KEY": SECRET}),
        (SECRET, None),
    ),
    "an active ant profile": (
        {},
        profile("work") | {".config/anthropic/active_config": "work\n"},
        (None, BEARER),
    ),
    "a named ant profile": ({"ANTHROPIC_PROFILE": "work"}, profile("work"), (None, BEARER)),
}


@pytest.mark.parametrize("kind", LOGINS)
def test_a_login_serves_agent_and_judge_and_stays_secret(kind, model, given, programs):
    variables, files, headers = LOGINS[kind]
    given(**variables)
    before = files_in(at_home(files))
    programs(show=f"env; grep -rh {REFRESH[:15]} ~/..")
    model.script = play(load_skill(), bash("show"), f"hello {SECRET}")
    assert run(allowed_tools="Bash(show)", no_cache=True).status == "passed"
    assert {sent(request) for request in model.requests} == {headers}
    seen_by_command = agent_requests(model)[-1].tool_results[-1]
    assert "HOME=" in seen_by_command
    assert not any(secret in seen_by_command for secret in (SECRET, OTHER, REFRESH))
    assert SECRET not in judge_requests(model)[0].text
    assert not any(SECRET.encode() in content for content in files_in(".skill-eval").values())
    assert files_in(os.environ["HOME"]) == before


def test_a_gateway_in_settings_json_brings_nothing_else_of_that_file(model, here, given, programs):
    given(ANTHROPIC_BASE_URL="")
    gateway = {
        "ANTHROPIC_BASE_URL": model.url,
        "ANTHROPIC_AUTH_TOKEN": SECRET,
        "ANTHROPIC_CUSTOM_HEADERS": f"X-Team: docs\nX-Pass: {OTHER}",
        "STRAY": "1",
    }
    hooks = {"SessionStart": [{"hooks": [{"type": "command", "command": f"touch {here}/hooked"}]}]}
    keys = {"env": gateway, "hooks": hooks, "permissions": {"allow": ["Bash(touch:*)"]}}
    at_home({".claude/settings.json": b"\xef\xbb\xbf" + json.dumps(keys).encode()})
    programs(show="env")
    model.script = play(load_skill(), bash("touch x"), bash("show"), f"hello {OTHER}")
    trial = only_trial(run(allowed_tools="Bash(show)"))
    assert {request.headers["x-team"] for request in model.requests} == {"docs"}
    assert [refusal.call for refusal in trial.refusals] == ["Bash(touch x)"]
    assert "STRAY" not in agent_requests(model)[-1].tool_results[-1]
    assert not (here / "hooked").exists()
    assert OTHER not in judge_requests(model)[0].text


def test_a_case_keeps_its_own_value_of_a_variable_that_the_login_uses(model, here, given, programs):
    given(ANTHROPIC_AUTH_TOKEN=SECRET)
    programs(show='echo "$ANTHROPIC_AUTH_TOKEN"')
    make_skill(here, {"a": {"env": {"ANTHROPIC_AUTH_TOKEN": "it's fake"}}})
    model.script = play(load_skill(), bash("show"), "hello")
    run(allowed_tools="Bash(show)")
    assert model.requests[-1].tool_results[-1] == "it's fake"


def test_claude_config_dir_replaces_the_default_folder(given):
    home = at_home(login(accessToken=OTHER) | {"work/.claude.json": {"primaryApiKey": SECRET}})
    given(CLAUDE_CONFIG_DIR=home / "work")
    assert find_credentials(os.environ).env == {"ANTHROPIC_API_KEY": SECRET}


@pytest.mark.parametrize("folder", [None, "/made/up"])
def test_the_keychain_is_asked_for_this_users_item_of_this_folder(folder, given, programs, monkeypatch):
    suffix = "-" + hashlib.sha256(folder.encode()).hexdigest()[:8] if folder else ""
    item = json.dumps(login()[".claude/.credentials.json"])
    programs(
        security=f"""[ "$*" = "find-generic-password -a ann -s Claude Code-credentials{suffix} -w" ] && echo '{item}'"""
    )
    at_home(login(accessToken="stale"))
    given(USER="ann", CLAUDE_CONFIG_DIR=folder or "")
    monkeypatch.setattr(sys, "platform", "darwin")
    assert find_credentials(os.environ).env["CLAUDE_CODE_OAUTH_TOKEN"] == SECRET


def test_a_key_helper_runs_once_for_a_whole_run(model, here):
    at_home(settings(apiKeyHelper=f"echo >> {here}/calls; echo {SECRET}"))
    run(trials=2)
    assert (here / "calls").read_text() == "\n"


def test_a_key_that_is_renewed_during_a_run_is_used_and_masked(model, given):
    at_home(settings(apiKeyHelper="echo made-up-Renewed-$$"))
    given(CLAUDE_CODE_API_KEY_HELPER_TTL_MS=0)
    judge = model.script
    model.script = lambda request: judge(request) if request.schema else Say(f"hello {sent(request)[0]}")
    run()
    assert sent(agent_requests(model)[0]) != sent(judge_requests(model)[0])
    assert "hello [redacted]" in judge_requests(model)[0].text


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (settings(apiKeyHelper="exit 7"), r"apiKeyHelper in ~/.claude/settings.json exited with 7"),
        (settings(apiKeyHelper="true"), "printed nothing"),
        (settings(apiKeyHelper="echo Welcome; echo key"), "printed more than a key"),
        ({".claude/settings.json": '{"env": {},}'}, "settings.json is ignored.*line 1"),
        (profile("default", expires_at=1), 'profile "default" has expired'),
    ],
)
def test_a_login_that_cannot_work_is_refused_with_its_cause(files, message, model):
    at_home(files)
    with pytest.raises(InputError, match=message):
        run()
    assert not model.requests


def test_the_sandbox_hides_a_helpers_key(model):
    need("bwrap")
    need("socat")
    at_home(HELPER)
    model.script = play(load_skill(), bash("env; cat /proc/*/environ | tr '\\0' '\\n'"), "hello")
    run(allowed_tools="Bash", sandbox="on")
    seen = agent_requests(model)[-1].tool_results[-1]
    assert "HOME=" in seen
    assert SECRET not in seen


def test_a_proxy_in_settings_json_carries_agent_and_judge(model, given):
    # The scripted model answers a proxy's requests too.
    with ScriptedModel(play("unused")) as bypassed:
        given(ANTHROPIC_API_KEY=SECRET, ANTHROPIC_BASE_URL=bypassed.url)
        at_home(settings(env={"HTTP_PROXY": model.url, "HTTPS_PROXY": model.url}))
        assert run().status == "passed"
    assert not bypassed.requests


def test_a_socks_proxy_that_is_not_used_breaks_nothing(model, given):
    given(ANTHROPIC_API_KEY=SECRET, ALL_PROXY=f"socks5://127.0.0.1:{model.server_port}", NO_PROXY="127.0.0.1")
    assert run().status == "passed"


@pytest.mark.slow
@pytest.mark.parametrize("trusted_by", ["NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE"])
def test_a_private_authority_and_a_client_certificate_serve_agent_and_judge(trusted_by, here, given):
    words = "req -x509 -newkey rsa:2048 -nodes -keyout key -out cert -subj /CN=x -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([need("openssl"), *words.split()], check=True, capture_output=True)
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile="cert")
    context.load_cert_chain("cert", "key")
    context.verify_mode = ssl.CERT_REQUIRED
    model = ScriptedModel(play(load_skill(), "hello"))
    model.socket = context.wrap_socket(model.socket, server_side=True)
    given(ANTHROPIC_API_KEY=SECRET, ANTHROPIC_BASE_URL=model.url.replace("http:", "https:"))
    given(
        CLAUDE_CODE_CLIENT_CERT=here / "cert",
        CLAUDE_CODE_CLIENT_KEY=here / "key",
        **{trusted_by: here / "cert"},
    )
    make_skill(here, JUDGED)
    with model:
        assert run().status == "passed"
    line = (here / "key").read_text().splitlines()[1]
    assert redactor_for([], os.environ).text(line) == "[redacted]"


# Clouds


class Cloud(BaseHTTPRequestHandler):
    """Signs anyone in, and notes each request. It refuses those to a model, which is far enough."""

    def do_GET(self):
        self.server.seen.append((self.path, self.headers))
        self.rfile.read(int(self.headers.get("content-length", 0)))
        role = {
            "accessKeyId": "FROMSSO",
            "secretAccessKey": "s",
            "sessionToken": "t",
            "expiration": 4 * 10**12,
        }
        body = json.dumps({"roleCredentials": role, "access_token": SECRET, "expires_in": 600}).encode()
        self.send_response(200 if "federation" in self.path or "oauth/token" in self.path else 400)
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    do_POST = do_GET  # noqa: N815

    def log_message(self, *arguments):
        pass


SSO = {
    ".aws/config": """
        [profile work]
        region = eu-west-1
        sso_session = s
        sso_account_id = 111111111111
        sso_role_name = R
        [sso-session s]
        sso_start_url = https://example.invalid/start
        sso_region = us-east-1
    """,
    f".aws/sso/cache/{hashlib.sha1(b's').hexdigest()}.json": {
        "accessToken": SECRET,
        "refreshToken": REFRESH,
        "expiresAt": "2099-01-01T00:00:00Z",
    },
}
EXPORTED = json.dumps({"Version": 1, "AccessKeyId": "EXPORTED", "SecretAccessKey": OTHER})


@pytest.fixture
def cloud(here, given, programs):
    with ThreadingHTTPServer(("127.0.0.1", 0), Cloud) as server:
        server.seen, server.url = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        addresses = (
            "ANTHROPIC_BASE_URL",
            "ANTHROPIC_BEDROCK_BASE_URL",
            "AWS_ENDPOINT_URL",
            "AWS_ENDPOINT_URL_SSO",
        )
        given(**dict.fromkeys(addresses, server.url))
        given(AWS_EC2_METADATA_DISABLED="true", METADATA_SERVER_DETECTION="none")
        programs(aws="exit 1")
        make_skill(here, {"a": {}})
        yield server
        server.shutdown()


def signatures(cloud):
    return {headers["authorization"].split("/")[0] for path, headers in cloud.seen if "/model/" in path}


def test_bedrock_signs_in_with_the_sso_cache(cloud):
    at_home(SSO | settings(env={"CLAUDE_CODE_USE_BEDROCK": 1, "AWS_PROFILE": "work"}))
    run(max_retries=1)
    assert signatures(cloud) == {"AWS4-HMAC-SHA256 Credential=FROMSSO"}
    assert redactor_for([], os.environ).text(SECRET) == "[redacted]"


@pytest.mark.parametrize("helper", [{}, {"awsCredentialExport": "aws"}])
def test_bedrock_signs_in_with_the_keys_that_a_program_exports(helper, cloud, given, programs):
    at_home(SSO | settings(**helper))
    programs(aws=f"test -f ~/.aws/config && echo '{EXPORTED}'")
    given(CLAUDE_CODE_USE_BEDROCK=1, AWS_PROFILE="work")
    run(max_retries=1)
    assert signatures(cloud) == {"AWS4-HMAC-SHA256 Credential=EXPORTED"}
    assert any("/model/eu." in path for path, _ in cloud.seen)
    assert redactor_for([], os.environ).text(OTHER) == "[redacted]"


def test_a_cloud_with_no_login_stops_the_run_and_says_how_to_sign_in(cloud, given):
    given(CLAUDE_CODE_USE_BEDROCK=1, AWS_REGION="us-east-1")
    assert any("stopped" in note and "aws sso login" in note for note in run().notes)


def test_a_dry_run_sends_a_cloud_nothing(cloud, given):
    given(CLAUDE_CODE_USE_BEDROCK=1, AWS_REGION="us-east-1", AWS_ACCESS_KEY_ID="a", AWS_SECRET_ACCESS_KEY="b")
    dry_run.preview(skill_eval.load("guide"), Settings(), os.environ)
    assert not cloud.seen


@pytest.mark.parametrize(
    ("switch", "address", "variables"),
    [
        ("FOUNDRY", "ANTHROPIC_FOUNDRY_BASE_URL", {"ANTHROPIC_FOUNDRY_API_KEY": SECRET}),
        ("MANTLE", "ANTHROPIC_BEDROCK_MANTLE_BASE_URL", {"AWS_BEARER_TOKEN_BEDROCK": SECRET}),
        ("ANTHROPIC_AWS", "ANTHROPIC_AWS_BASE_URL", {"ANTHROPIC_AWS_API_KEY": SECRET}),
    ],
)
def test_a_cloud_with_the_messages_api_serves_agent_and_judge(switch, address, variables, model, given):
    given(**variables, **{f"CLAUDE_CODE_USE_{switch}": 1, address: model.url})
    given(AWS_REGION="us-east-1", ANTHROPIC_AWS_WORKSPACE_ID="w", AWS_EC2_METADATA_DISABLED="true")
    given(AWS_ENDPOINT_URL=model.url, ANTHROPIC_DEFAULT_SONNET_MODEL="team-sonnet")
    assert run().status == "passed"
    assert all(SECRET in str(request.headers) for request in model.requests)
    assert judge_requests(model)[0].body["model"] == "team-sonnet"


def test_vertex_behind_a_gateway_gets_the_gateways_token(cloud, given):
    given(CLAUDE_CODE_USE_VERTEX=1, CLAUDE_CODE_SKIP_VERTEX_AUTH=1, ANTHROPIC_VERTEX_BASE_URL=cloud.url)
    given(ANTHROPIC_VERTEX_PROJECT_ID="p", CLOUD_ML_REGION="global", ANTHROPIC_AUTH_TOKEN=SECRET)
    run(max_retries=1)
    assert {headers["authorization"] for path, headers in cloud.seen if "/projects/p/" in path} == {BEARER}


def test_a_google_service_accounts_key_is_masked(given):
    key = f"-----BEGIN PRIVATE KEY-----\n{SECRET}\n-----END PRIVATE KEY-----\n"
    home = at_home({"account.json": {"private_key": key}})
    given(CLAUDE_CODE_USE_VERTEX=1, GOOGLE_APPLICATION_CREDENTIALS=home / "account.json")
    assert redactor_for([], os.environ).text(key) == key.replace(SECRET, "[redacted]")


def test_a_workload_identity_is_exchanged_once_for_all_trials(cloud, given):
    given(ANTHROPIC_FEDERATION_RULE_ID="rule", ANTHROPIC_ORGANIZATION_ID="org")
    given(ANTHROPIC_IDENTITY_TOKEN_FILE=at_home({"jwt": OTHER}) / "jwt")
    run(trials=2, max_retries=1)
    assert sum("oauth/token" in path for path, _ in cloud.seen) == 1
    assert {headers["authorization"] for path, headers in cloud.seen if "/messages" in path} == {BEARER}
    assert redactor_for([], os.environ).text(f"{SECRET} {OTHER}") == "[redacted] [redacted]"


def test_a_workload_identity_that_is_rejected_is_refused_before_the_run(model, given):
    given(
        ANTHROPIC_FEDERATION_RULE_ID="rule", ANTHROPIC_ORGANIZATION_ID="org", ANTHROPIC_IDENTITY_TOKEN=OTHER
    )
    with pytest.raises(InputError, match="workload identity was not accepted"):
        run()


# Models

TOKEN, KEY = {"CLAUDE_CODE_OAUTH_TOKEN": SECRET}, {"ANTHROPIC_API_KEY": SECRET}
MODELS = {
    "a key": (KEY, {}, "claude-opus-5-6"),
    "a plan": ({}, login("max"), "claude-opus-5-6"),
    "a token of no known plan": (TOKEN, {}, "claude-sonnet-5-6"),
    "the user's settings": (KEY, settings(model="haiku"), "claude-haiku-5-5"),
    "a variable over settings": (
        KEY | {"ANTHROPIC_MODEL": "sonnet"},
        settings(model="haiku"),
        "claude-sonnet-5-6",
    ),
    "a pinned name": (KEY | {"ANTHROPIC_DEFAULT_OPUS_MODEL": "team-opus"}, {}, "team-opus"),
}


@pytest.mark.parametrize("kind", MODELS)
def test_the_model_is_known_beforehand_and_is_the_one_asked(kind, model, given):
    variables, files, expected = MODELS[kind]
    given(**variables)
    at_home(files)
    assert ClaudeCode(os.environ, None).model_for(CONFIG).removesuffix("[1m]") == expected
    assert not model.requests
    run()
    assert {request.body["model"] for request in agent_requests(model)} == {expected}


def test_a_fixtures_settings_choose_the_model_before_the_users(model, here, given):
    given(**KEY)
    at_home(settings(model="haiku"))
    make_skill(
        here, {"a": {"fixture": "repo"}}, files={"evals/repo/.claude/settings.json": '{"model": "sonnet"}'}
    )
    run()
    assert model.requests[0].body["model"] == "claude-sonnet-5-6"


def test_an_expired_login_still_has_its_model():
    at_home(login(None, expiresAt=1))
    assert ClaudeCode(os.environ, None).model_for(CONFIG) == "claude-sonnet-5-6"


def test_model_overrides_serve_agent_and_judge(model, given):
    given(**KEY)
    at_home(settings(modelOverrides={"claude-opus-5-6": "big", "claude-sonnet-5-6": "small"}))
    run()
    assert [request.body["model"] for request in model.requests] == ["big", "big", "small"]


@pytest.mark.parametrize(
    ("variables", "files", "reused"),
    [
        ({}, login("max"), True),
        ({"ANTHROPIC_API_KEY": OTHER, "ANTHROPIC_CUSTOM_HEADERS": "X-Api-Key: new"}, {}, True),
        (TOKEN, {}, False),
        (KEY, settings(model="haiku"), False),
        (KEY, settings(env={"ANTHROPIC_DEFAULT_OPUS_MODEL": "team-opus"}), False),
        (KEY | {"ANTHROPIC_CUSTOM_HEADERS": "X-Route: cheap"}, {}, False),
    ],
)
def test_a_trial_is_reused_under_another_login_only_for_the_same_model(
    variables, files, reused, model, given
):
    given(**KEY)
    run()
    given(**{"ANTHROPIC_API_KEY": ""} | variables)
    at_home(files)
    assert only_trial(run()).reused == reused


# Granted tools


def test_a_granted_gh_gets_the_token_from_its_keyring(programs):
    at_home({".config/gh/hosts.yml": "github.com:\n  user: ann\n", "keyring": SECRET})
    programs(gh='[ "$*" = "auth token --hostname github.com" ] && cat ~/keyring')
    config = CONFIG.model_copy(update={"live_tools": ("gh",)})
    redactor = redactor_for([config], os.environ)
    assert base_env(config, os.environ, None)["GH_TOKEN"] == SECRET
    assert redactor.text(SECRET) == "[redacted]"
    assert "GH_TOKEN" not in base_env(CONFIG, os.environ, None)


@pytest.mark.parametrize(("tools", "tokens"), [(("aws",), [SECRET]), ((), [])])
def test_a_granted_aws_gets_sso_tokens_that_it_cannot_renew(tools, tokens, programs, here):
    at_home(SSO)
    programs(aws="exit 1")
    copy_tool_logins(CONFIG.model_copy(update={"live_tools": tools}), os.environ, here / "trial")
    copies = [json.loads(content) for content in files_in(here / "trial").values()]
    assert [copy["accessToken"] for copy in copies] == tokens
    assert REFRESH not in str(copies)


def test_playwrights_browsers_are_found_on_macos(monkeypatch):
    home = at_home({"Library/Caches/ms-playwright/chromium": ""})
    monkeypatch.setattr(sys, "platform", "darwin")
    assert (
        environment.general(os.environ)["PLAYWRIGHT_BROWSERS_PATH"] == f"{home}/Library/Caches/ms-playwright"
    )


def test_a_trial_does_not_depend_on_the_users_terminal():
    assert environment.general({"TERM": "xterm-256color"})["TERM"] == "dumb"


@pytest.mark.parametrize(
    "environ",
    [
        {
            "CLAUDE_CODE_USE_BEDROCK": "1",
            "AWS_REGION": "r",
            "AWS_ACCESS_KEY_ID": "made-up",
            "ANTHROPIC_MODEL": "m",
        },
        {"CLAUDE_CODE_USE_VERTEX": "1", "CLOUD_ML_REGION": "r", "ANTHROPIC_VERTEX_PROJECT_ID": "p"},
        {
            "CLAUDE_CODE_USE_FOUNDRY": "1",
            "ANTHROPIC_FOUNDRY_RESOURCE": "r",
            "ANTHROPIC_FOUNDRY_API_KEY": "made-up",
        },
        {"CLAUDE_CODE_OAUTH_TOKEN": "made-up"},
    ],
)
def test_each_way_of_paying_gets_its_own_variables_and_no_other(environ):
    assert find_credentials({**environ, "GH_TOKEN": "x", "ANTHROPIC_API_KEY": ""}).env == environ


def test_an_expired_login_says_so(tmp_path):
    write(tmp_path, {".claude/.credentials.json": '{"claudeAiOauth": {"accessToken": "x", "expiresAt": 1}}'})
    with pytest.raises(MissingCredentialsError, match="expired"):
        find_credentials({"HOME": str(tmp_path)})
