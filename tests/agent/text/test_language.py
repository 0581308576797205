import pytest

from agent.text.language import detect

LOG = "\n".join(["2026-01-05 10:00:01 ERROR the connection to the server is not available at this time"] * 40)


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("How do I close the month?", "en"),
        ("Comment clôturer le mois ?", "fr"),
        ("ça marche pas", "fr"),
        ("je veux parler a un humain", "fr"),
        ("mot de passe oublié", "fr"),
        ('J’ai l’erreur "The file is not in the right format for this import"', "fr"),
        (f"Pourquoi cette erreur ?\n{LOG}", "fr"),
        (f"이 오류는 뭔가요?\n{LOG}", "ko"),
        ("API key 어디서 받아요?", "ko"),
        ("¿Cómo puedo cambiar mi contraseña?", "es"),
        ("Wie kann ich mein Passwort ändern?", "de"),
        ("パスワードを変更するには？", "ja"),
        ("ERR-042が出ます。どうすればいいですか", "ja"),
        ("如何更改密码？", "zh"),
        ("如何在3天内退款？", "zh"),
        ("30일입니다", "ko"),
        ("“Comment faire un remboursement de ma commande ?”", "fr"),
        ("Как сменить пароль?", "ru"),
        ("Ile mam dni urlopu?", "pl"),
        ("Faturayı nereden indirebilirim?", "tr"),
        ("jag kan inte logga in", "sv"),
        ("Why is the name 김민수 not shown in the export?", "en"),
    ],
)
def test_the_language_is_that_of_the_persons_own_words(text, language):
    assert detect(text, default="ko" if language == "en" else "en") == language


@pytest.mark.parametrize(
    "text",
    ["comment on a post", "de facto limit", "DES vs AES", "upload my résumé", "Pro plus plan", "ls -la", "no", LOG],
)
def test_terse_english_is_not_taken_for_another_language(text):
    assert detect(text) == "en"


@pytest.mark.parametrize("text", ["", "ok", "ERR-PAY-042", "👍", "https://example.com/de/la/le"])
def test_too_little_to_tell_keeps_the_default(text):
    assert detect(text, default="ko") == "ko"


def test_a_thread_in_another_language_turns_to_english_on_little_evidence_but_not_on_none():
    assert detect("approval rules for expenses", default="fr") == "en"
    assert detect("ERR-PAY-042", default="fr") == "fr"
