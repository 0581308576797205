import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent.text.secrets import MASK, mask

# Assembled here, so that no scanner takes this file for a leak.
RANDOM = "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0hJ3kL6"
JWT = "eyJ" + "hbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0." + RANDOM
PEM = "-----BEGIN RSA " + f"PRIVATE KEY-----\n{RANDOM}\n{RANDOM}=="


@pytest.mark.parametrize(
    ("template", "secret"),
    [
        ("my token {} is refused", "xoxb" + "-1234567890-" + RANDOM),
        ("I use {}, why 401?", "sk-" + "proj-" + RANDOM),
        ("토큰 {}가 안 돼요", "ghp" + "_" + RANDOM),
        ("key {}", "AKIA" + "IOSFODNN7EXAMPLE"),
        ("I sent {}.", JWT),
        ("{}\nWhy is it refused?", PEM + "\n-----END RSA PRIVATE KEY-----"),
        ("{}\nWhy is it refused?", PEM),
        ("postgres://app:{}@db.example.com:5432/x", "p@ss/w0rd"),
        ("postgres://app:{}@db.example.com/x", "p@ssword"),
        ("redis://:{}@cache", "hunter"),
        ("Server=db;User Id=sa;Password={};Encrypt=true", "hunter"),
        ("DefaultEndpointsProtocol=https;AccountKey={};Suffix=x", RANDOM + "=="),
        ("export AWS_SECRET_ACCESS_KEY={}", RANDOM),
        ("PGPASSWORD={} psql", "letmein"),
        ('{{"user": "ann", "password": "{}"}}', "correct horse"),
        ('{{"apiKey":"{}"}}', RANDOM),
        ("db:\n  password: {}\n  port: 5432", "swordfish"),
        ("login with password: {} please", "Hunter22"),
        ("my password is {} and it fails", "hunter2"),
        ("My password is {}.", "Summer2024!"),
        ("the password for the admin account is {}", "Tr0ub4dor&3"),
        ('my password is "{}"', "swordfish"),
        ("mon mot de passe est {}", "Soleil123"),
        ("비밀번호는 {}입니다", "abcd1234!"),
        ("my API key is {}", RANDOM),
        ("curl -H 'Authorization: Bearer {}' https://example.com", RANDOM),
        ("Authorization: Basic {}", "YW5uOnNlY3JldA=="),
        ("Cookie: {}", "session=abc123; theme=dark"),
        ("curl -u ann:{} https://example.com", "hunter"),
        ("mysql -u root -p{} shop", "hunter"),
        ("tool --password {} --verbose", "hunter"),
        ("https://example.com/x?access_token={}&page=2", RANDOM),
        ("https://hooks.slack.com/services/{}", "T000/B000/" + RANDOM),
        ("<password>{}</password>", "hunter"),
        ("card {} was declined", "4111 1111 1111 1111"),
        ("I paid with {}.", "5555555555554444"),
        ("on 3 May at 10 {} failed", "4111 1111 1111 1111"),
        ("amex {}", "3782-822463-10005"),
    ],
)
def test_a_secret_is_masked_and_the_rest_is_kept(template, secret):
    masked = mask(template.format(secret))
    assert masked == template.format(MASK)
    assert mask(masked) == masked


@pytest.mark.parametrize(
    "text",
    [
        "I forgot my password. How do I reset it?",
        "My password is expired and the token is invalid",
        "Password: how do I change it?",
        "the password is case-sensitive, and the secret is base64-encoded",
        "The password is 12-characters long",
        "reset password ERR-AUTH-001",
        "Invalid token: ERR-AUTH-014",
        "wrong password: 28P01",
        'FATAL: password authentication failed for user "ann"',
        "SyntaxError: Unexpected token: '<'",
        "max_tokens=4096 token_type=bearer password_min_length=12",
        "password=${DB_PASSWORD} api_key=<your key>",
        'password = os.environ["PASSWORD"]',
        "Access denied for user 'root' (using password: YES)",
        "commit 9fceb02d0ae598e95dc970b74767f19372d61af8, request 123e4567-e89b-12d3-a456-426614174000",
        "channel 1180000000000000000 at 1700000000.123456, order 4111111111111111",
        "https://example.com:8443/users/ann@example.com",
        "Is the --password option required? Use a Bearer token.",
        "Authorization: failed for this user",
        "pip install sk-learn-extra-estimators-package",
        "비밀번호를 잊어버렸어요",
    ],
)
def test_what_is_no_secret_is_left_alone(text):
    assert mask(text) == text


@pytest.mark.parametrize(
    "unit",
    ["a", "4", " ", "password", "password=", 'password="', "://a:", "eyJ", "sk-", "curl ", "token is ", PEM[:31]],
)
def test_a_long_repetitive_text_does_not_hide_a_secret_or_hang(unit):
    assert RANDOM not in mask(unit * (60_000 // len(unit)) + f"\n\nHere.\napi_key={RANDOM}")


@given(st.text(st.characters(exclude_categories=["Nd"], exclude_characters=":=-_<'\"`@#$%^&*!+")))
def test_plain_words_are_never_changed(text):
    assert mask(text.lower()) == text.lower()
