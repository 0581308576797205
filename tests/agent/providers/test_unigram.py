from tokenizers import Tokenizer

from agent.providers import hub
from agent.providers.unigram import Unigram
from bot.settings import load_settings


def test_it_gives_the_tokens_of_the_models_own_tokenizer():
    file = hub.fetch(load_settings().entailment_model, "tokenizer.json")
    ours, theirs = Unigram(file), Tokenizer.from_file(file).compile()
    pair = ["Run `ledgerly import  staff.csv --dry-run`\n(5,000 rows).", "La période ﬁnale can't cost €4."]

    assert ours.pair(*pair, 384) == list(theirs.encode(pair, padding=None, truncation=None).ids)

    cut = ours.pair(pair[0] * 50, pair[1], 40)
    assert len(cut) == 40 and cut[-10:] == ours.pair(*pair, 384)[-10:]
    assert ours.pair("[SEP]", "a", 384).count(cut[-1]) == 2
