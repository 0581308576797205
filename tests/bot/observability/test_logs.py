import json
import logging

from bot.observability.logs import LogFormatter, about_thread
from bot.server.startup import unread_channels
from bot.settings import load_settings


def test_a_line_carries_its_thread_but_no_secret_and_no_foreign_error_text():
    settings = load_settings(slack_bot_token="an-odd-token", database_url="postgres://bot:s3cret-enough@db/footnote")
    question = "my salary " + "is wrong"
    try:
        raise ValueError(question)
    except ValueError as error:
        facts = {"msg": "Refused an-odd-token and s3cret-enough", "exc_info": (ValueError, error, None)}
    with about_thread("slack:T:C:1"):
        line = json.loads(
            LogFormatter(as_json=True, secrets=settings.secrets()).format(
                logging.makeLogRecord(facts | {"levelname": "ERROR"})
            )
        )

    assert (line["message"], line["thread"]) == ("Refused [redacted] and [redacted]", "slack:T:C:1")
    assert line["error"].endswith("ValueError")
    assert question not in line["error"]


def test_start_up_names_the_channels_that_read_nothing():
    settings = load_settings(channels={"C1": {"collections": ["hr"]}, "C2": {"collections": ["typo"]}, "C3": {}})
    assert [found.subject for found in unread_channels(settings, {"hr": 3, "default": 1})] == ["channel C2"]
    assert [found.subject for found in unread_channels(settings, {"hr": 3})] == ["channel C2", "documents"]
    assert "footnote ingest" in unread_channels(settings, {})[0].detail
