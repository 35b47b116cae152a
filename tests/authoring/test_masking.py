import pytest

from skill_eval.authoring.masking import Masker, is_secret_file


@pytest.mark.parametrize(
    ("template", "secret"),
    [
        ("use {} here", "ghp_" + "a1B2" * 9),
        ("use {}.", "sk-ant-api03-" + "x9Y" * 10),
        ("id {}", "AKIA" + "ABCD1234" * 2),
        ("{}", "eyJhbGciOiJIUzI1.eyJzdWIiOiIxMjM0.c2lnbmF0dXJl"),
        ("a\n{}\nb", "-----BEGIN RSA " + "PRIVATE KEY-----\nMIIE\n-----END RSA PRIVATE KEY-----"),
        ("postgres://app:{}@db/x", "swordfish"),
        ("Authorization: Bearer {}", "abcdef123456ghij"),
        ('{{"apiKey": "{}"}}', "correct horse"),
        ("db_password: {}\n", "hunter2hunter2"),
        ("my password is {}.", "Tr0ub4dor-x"),
        ("export DB_PASSWORD={}\n", "swordfish"),
        ("--token {} --fast", "0a1b2c3d4e5f"),
        ("say {}", "known-to-the-environment"),
    ],
)
def test_a_secret_is_masked_and_nothing_around_it(template, secret):
    masker = Masker({"MY_TOKEN": "known-to-the-environment"})
    assert masker.mask(template.format(secret)) == template.format("[redacted]")


@pytest.mark.parametrize(
    "text",
    [
        "max_tokens: 100000000",
        "token = base64encode(raw)",
        "password = settings2.database.password",
        'api_key = os.environ["API_KEY"]',
        'token: "${{ secrets.TOKEN }}"',
        "API_TOKEN=$OTHER_TOKEN",
        "The password is required, and the task-oriented-approach-is-better.",
        "COPY . /home/node/app",
    ],
)
def test_code_and_prose_stay(text):
    assert Masker({}).mask(text) == text


@pytest.mark.parametrize(
    ("project", "typed", "masked"),
    [
        ("/home/ana/app", "Fix /home/ana/app/src/a.py in /home/ana/app.", "Fix src/a.py in .."),
        ("/home/ana/app", "See /home/ana/app2/x and /Users/bo/y", "See ~/app2/x and ~/y"),
        ("/app", "Open src/app/x and /application", "Open src/app/x and /application"),
        ("C:/Users/ana/app", r"Fix C:\Users\ana\app\a.py, C:\Users\ana\b.py", r"Fix a.py, ~\b.py"),
        ("/", "Read /etc/hosts", "Read /etc/hosts"),
    ],
)
def test_paths_in_a_message(project, typed, masked):
    assert Masker({"HOME": "/"}, project).mask_message(typed) == masked


def test_secret_files():
    secret = [".env", "app/.env.local", "tls/server.KEY", ".aws/config", "id_ed25519"]
    plain = [".env.example", "keys.md", "src/credentials.py"]
    assert list(filter(is_secret_file, secret + plain)) == secret
