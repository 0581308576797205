"""The work of `footnote answers propose`."""

from contextlib import AsyncExitStack

from agent.runtime.services import open_services
from bot.desk.past_threads import Progress, propose_from
from bot.settings import load_settings


async def propose(channel: str, days: int, limit: int) -> None:
    settings, progress = load_settings(), Progress()
    async with open_services(settings) as services, AsyncExitStack() as stack:
        platforms = {
            name: await stack.enter_async_context(adapter.open_platform(settings))
            for name, adapter in settings.adapters().items()
            if adapter.owns_channel(channel)
        }
        try:
            await propose_from(services, platforms, channel, progress, days=days, limit=limit)
        except BaseException:
            if progress.read:
                print(f"Cut short; a new run goes on from here. {progress}")
            raise
    print(progress)
    if progress.proposed and not services.model:
        print("With no chat model these are staff's replies as written, and some may not answer their question.")
    if progress.proposed:
        print("Nothing is learned yet. Accept or discard them under Answers, Proposals in `footnote console`.")
