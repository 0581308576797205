import subprocess
import sys

from agent.core.request import ConversationRef
from bot.platforms import staff_channels
from bot.settings import load_settings


def test_each_platform_has_its_own_staff_channels():
    own = {"C9": {"staff_channel": "C8"}, "222": {"staff_channel": 333}}
    settings = load_settings(slack_staff_channel="C1", channels=own)
    assert staff_channels(settings, "slack") == ["C1", "C8"]
    assert staff_channels(settings, "discord") == ["333"]
    assert settings.staff_channel_for(ConversationRef("terminal", "", "")) is None


def test_no_sdk_loads_before_the_port_is_bound():
    program = "import sys, bot.server.process; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout.split()
    assert "bot.platforms.slack" in loaded
    assert not {"discord", "slack_sdk", "slack_bolt", "sqlalchemy", "langgraph"} & set(loaded)
