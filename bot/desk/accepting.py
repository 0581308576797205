"""Accepting a reply as the answer to a forum's post."""

import sqlalchemy as sa

from agent.conversations.threads import find_thread
from agent.core.identity import Actor, same_person
from agent.intent import language_of
from agent.messages import say
from agent.support import actions
from agent.support.actions import Refusal
from agent.support.saved_answers.proposals import Proposal
from agent.support.tickets import store as tickets
from agent.text.plain import escape, has_words
from bot.chat.events import Click
from bot.chat.platform import Forums, Refused, TryAgain
from bot.chat.posts import Post
from bot.desk.clicks import on_click
from bot.desk.context import DeskContext
from bot.desk.saved_answers import offer_proposal
from bot.inbox import unseen
from bot.inbox.store import message_key


@on_click("message.accept")
async def accept(context: DeskContext, click: Click) -> Post:
    """Safe to repeat, so that the tag can be added once it exists."""
    place, reply, platform = click.place, click.target, context.platforms[click.place.platform]
    if not (isinstance(platform, Forums) and (post := await platform.forum_post(place))):
        raise Refusal("listening.not_a_forum")
    language = language_of(post.text, default=context.settings.language)
    is_staff = click.author.id != post.author.id
    if is_staff and not await context.is_staff(click.author, place):
        raise Refusal("listening.asker_or_staff", language)
    if reply and reply.id == post.id:
        raise Refusal("listening.not_a_reply", language)
    by = Actor(click.author.key, await context.name_of(click.author))

    def close(connection: sa.Connection) -> bool:
        """False in a confidential thread, whose ticket is for its own staff to resolve."""
        tickets.lock_desk(connection)
        unseen.drop(connection, message_key(place, post.id), context.settings.language)
        if (thread := find_thread(connection, place)) and thread.confidential_topic:
            return False
        ticket = tickets.live_ticket_at(connection, place)
        if ticket and (is_staff or same_person(ticket.asker, by.key)):
            actions.resolve(connection, ticket.number, by)
            tickets.update_ticket(connection, ticket.number, draft_due=False)  # the accepted reply is the answer
        return True

    if await context.db.write(close) and reply and not reply.by_app and has_words(reply.text):
        author = Actor(reply.author.key, await context.name_of(reply.author))
        proposal = Proposal(place, post.text, reply.text, post.author.key, author)
        await offer_proposal(context, proposal, message_key(place, reply.id))
    try:
        await platform.tag_solved(place)
    except (Refused, TryAgain) as error:
        return Post(say("listening.untagged", language, why=escape(str(error))))
    return Post(say("listening.accepted", language))
