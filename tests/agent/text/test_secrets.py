import json
from string import ascii_letters, digits

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent.text.secrets import MASK, mask

# Assembled here, so that no scanner takes this file for a leak.
RANDOM = "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0hJ3kL6"
JWT = "eyJ" + "hbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0." + RANDOM
PEM = "-----BEGIN RSA " + f"PRIVATE KEY-----\n{RANDOM}\n{RANDOM}=="
WORDS = st.lists(st.sampled_from(["why", "does", "login", "fail?", "build", "4.2", "E1042", "été", "안녕"])).map(
    " ".join
)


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
        ("my card #{}", "4111111111111111"),
        ("card no.{} fails", "4111111111111111"),
        ("carte {}", "4111\u00a01111\u00a01111\u00a01111"),
        # Markup around the name or the value
        ("*Password:* {}", "Hunter22"),
        ("**Password:** {}", "swordfish"),
        ("*User:* ann\n*Password*: {}", "swordfish"),
        ("_Password:_ {} please", "Hunter22"),
        ("Password: `{}`", "swordfish"),
        ("Password: ||{}||", "swordfish"),
        ("Password: **{}**", "swordfish"),
        ("Admin password: {}", "swordfish"),
        ("Password (staging): {}", "Hunter22"),
        ("| password | {} |", "Hunter22"),
        ("Password - {}", "Hunter22"),
        ("my password is “{}”", "swordfish"),
        ("__**Password:**__ {}", "Hunter22"),
        ("~Password:~\u200b {}", "Hunter22"),
        ("Password: :point_right: {}", "Hunter22"),
        ("card _{}_", "4111111111111111"),
        ("card {}", "4111 - 1111 - 1111 - 1111"),
        # Words between the two
        ("Password for staging: {}", "Hunter22"),
        ("Here is the API key I'm using: {}", RANDOM),
        ("le mot de passe du compte admin : {}", "Soleil#25"),
        ("my password is now {}", "Hunter22"),
        ("the password I used was {}", "Hunter22"),
        ("my password's {}", "Hunter22"),
        ("creds are admin / {} on staging", "Hunter22"),
        ("username and password: ann, {}", "Hunter22"),
        ('password: str = "{}"', "swordfish"),
        ('password = b"{}"', "correct horse"),
        ('client.setApiKey("{}")', RANDOM),
        # Signs within the value
        ("password = {}", 'ab"cd1234'),
        ("Password: {}", "Summer(24)x"),
        # Escaped within another text
        ('body="{{\\"password\\":\\"{}\\"}}" status=401', "swordfish"),
        ('{{\\\\\\"api_key\\\\\\": \\\\\\"{}\\\\\\"}}', RANDOM),
        ('{{\\"Authorization\\":\\"Basic {}\\"}}', "YW5uOnNlY3JldA=="),
        ("{{&quot;password&quot;:&quot;{}&quot;}}", "swordfish"),
        ("next=%2Flogin%3Fpassword%3D{}%26user%3Dann", "swordfish"),
        ('"env": "PASSWORD={}\\nPORT=80"', "swordfish"),
        ("DB\\_PASSWORD\\_PROD={}", "swordfish"),
        # On a later line, or in another field
        ("Password:\n{}", "Hunter22"),
        ("*Password:*\r\n{}\r\nWhy does it fail?", "swordfish"),
        ("API key:\n```\n{}\n```", RANDOM),
        ("password: |\n  {}\nport: 1", "swordfish"),
        ("my password is\n{}", "Hunter22"),
        ("my password is\n```\n{}\n```", "Hunter22"),
        ("DB_PASSWORD=\n```\n{}\n```", "Hunter22"),
        ("Password:\n• {}", "Hunter22"),
        ("**Password**\n{}", "Hunter22"),
        ("| user | password |\n|---|---|\n| ann2024 | {} |\nWhy?", "Hunter22"),
        ("user,password,role\nann2024,{},admin", "Hunter22"),
        ('{{"Name":"DB_PASSWORD","Value":"{}"}}', "swordfish"),
        ("- name: DB_PASSWORD\n  value: {}", "swordfish"),
        ('<add key="SmtpPassword" value="{}" />', "swordfish"),
        ("define('DB_PASSWORD', '{}');", "swordfish"),
        # Other spaces, signs and languages
        ("mot de passe\u00a0: {}", "Soleil123"),
        ("Mot de passe\u202f:\u00a0{}", "soleil"),
        ("Passwort: {}", "Sommer2024"),
        ("密码：{}，登录失败", "abcd1234"),
        ("パスワードは{}です", "abcd1234"),
        ("PIN: {}", "4921"),
        # Longer names
        ("DB_PASSWORD_PROD={}", "swordfish"),
        ("DB_PASSWORD_REPORTING={}", "hunter2"),
        ("SECRET_KEY_BASE={}", "9fceb02d0ae598e95dc970b74767f19372d61af8"),
        ("STRIPE_KEY={}", RANDOM),
        ('"mapsKey": "{}"', RANDOM),
        ("GITHUB_TOKEN_CI={}", RANDOM),
        ("GH_PAT={}", RANDOM),
        ("API_KEYS={}", RANDOM),
        ("DBPASS={}", "Hunter22"),
        ("git clone https://{}@git.example.com/x.git", RANDOM),
        ("password_confirmation={}&commit=Save", "swordfish"),
        ("my Mapbox key is {}", RANDOM),
        ("I changed my password to {} and it fails", "Summer2024!"),
        ("deploy --token {} works", RANDOM),
        ("redis-cli -h cache -a {} ping", "hunter"),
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
        "How do I export a password to 1Password?",
        "Can I sync my password to Office365 or move the secret to KeePassXC2024?",
        "If I pass limit=100, or pass --port=8080 to it, it fails",
        "How does --token authentication work?",
        "Use --password instead. Does --api-key override the file?",
        "invalid password: E10042",
        "Error checking the token: AADSTS50173",
        "max_token=100000",
        'The fields are "user", "password", "email" and "token", "expires".',
        "Invalid token: signature_mismatch",
        "the error with the password was E10042",
        "TOKEN_TTL=15minutes PASSWORD_EXPIRY=90days BYPASS=cache2",
        "connect(api_key=api_key, password=password)",
        "Which password manager: 1Password or Bitwarden?",
        "The password for SSO: forgotten",
        "Forgot password for account: ACME20931",
        "key for sorting: createdAt2024Q1",
        "login: SSO, Office365",
        "DB_PASSWORD=\nDB_HOST=db2.internal",
        "I forgot my password\nWindows11",
        "| plan | password | price |\n| Basic | optional | 10 |",
        "TOKEN_EXPIRY=2592000 PASSWORD_RESET_TIMEOUT=259200 PASSWORD_POLICY=strict password_encryption=scram-sha-256",
        "TOKEN_ENDPOINT=login.example2.com secretName: tls2024prod TOKENIZER=cl100k_base",
        'secret "db-credentials-v2" not found',
        "the secret is prod/payments/db-2 in the vault",
        "SORT_KEY=created_at CACHE_KEY=5f3a9c0e7d21b4aa REDIS_KEY=jobs:queue:1",
        "Idempotency-Key: 123e4567-e89b-12d3-a456-426614174000",
        f"nextPageToken={RANDOM}",
        "KeyError: 'customer_id_2024'",
        "Password:\nSorry, try again.",
        "password:\n  valueFrom:\n    secretKeyRef:\n      key: db-password",
        "Password:\nUsername:",
        "See the [Password Policy](../security.md#password-policy).",
        "debug1: Trying private key: deploy2024.pem",
        """get-item --key '{"Id":{"N":"456"}}' --private-key /etc/keys/0001_Site""",
        'The key must begin with "-----BEGIN RSA ' + 'PRIVATE KEY-----" and end with "-----END RSA PRIVATE KEY-----"',
        "if password == confirmation:",
        "at auth/token.js:120:17",
        "order #4111111111111111, INV-4111111111111111, pi is not 3.4111111111111111",
    ],
)
def test_what_is_no_secret_is_left_alone(text):
    assert mask(text) == text


@pytest.mark.parametrize(
    "unit",
    [
        "a",
        "4",
        " ",
        "password",
        "password=",
        'password="',
        "://a:",
        "eyJ",
        "sk-",
        "curl ",
        "token is ",
        "key=",
        "password,\n",
        PEM[:31],
    ],
)
def test_a_long_repetitive_text_does_not_hide_a_secret_or_hang(unit):
    assert RANDOM not in mask(unit * (60_000 // len(unit)) + f"\n\nHere.\napi_key={RANDOM}")


@given(
    name=st.sampled_from(["Password", "DB_PASSWORD_PROD", "apiKey", "SECRET_KEY_BASE", "STRIPE_KEY", "mot de passe"]),
    form=st.sampled_from(["{}={}", "{}: {}", "*{}:* {}", "{}\u00a0: {}", "{}:\n{}", "{} is `{}`", '{{"{}": "{}"}}']),
    secret=st.text(ascii_letters + digits + "@#$+/_-", min_size=10, max_size=40).map("xkQ7{}z".format),
    around=st.tuples(WORDS, WORDS),
    times_logged=st.integers(0, 2),
)
def test_a_named_secret_goes_in_any_form_and_nothing_else_does(name, form, secret, around, times_logged):
    def message(value):
        text = form.format(name, value)
        for _ in range(times_logged if text.startswith("{") else 0):
            text = json.dumps({"body": text})
        return text.join([around[0] + "\n", "\n" + around[1]])

    assert mask(message(secret)) == message(MASK)


@given(
    st.lists(st.sampled_from([*"=: \n\"'`*\\", "password", "token", "_KEY", " is ", "--", "tulip", "Hunter22", RANDOM]))
)
def test_masking_twice_changes_nothing_more(pieces):
    masked = mask("".join(pieces))
    assert mask(masked) == masked


@given(st.text(st.characters(exclude_categories=["Nd"], exclude_characters=":=-_<'\"`@#$%^&*!+")))
def test_plain_words_are_never_changed(text):
    assert mask(text.lower()) == text.lower()
