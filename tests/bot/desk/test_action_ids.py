from bot.desk import CLICKS

RELEASED = """
change.correct change.dismiss ticket.claim ticket.resolve ticket.reopen ticket.reply ticket.send draft.save
draft.edit draft.edited draft.discard saved.widen saved.keep saved.edit saved.edited saved.remove reply.sources
reply.helpful reply.not_helpful reply.reason reply.person reply.yes reply.no answer.retract trial.send trial.edit
trial.edited trial.discard
"""


def test_buttons_that_a_release_posted_still_have_a_handler():
    assert set(RELEASED.split()) <= CLICKS.keys()
