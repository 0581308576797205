from agent.settings.group import Group


class ClaimSettings(Group):
    """The claim check"""

    entailment_model: str = "MoritzLaurer/deberta-v3-xsmall-zeroshot-v1.1-all-33"
    """A DeBERTa-v3 model that judges paraphrases: a Hugging Face name or a local folder. `off` saves its memory, and
    keeps only the claims that stay close to the words of their evidence."""
