"""The examples in the prompt that writes a customer's queries. `persona_examples` replaces them."""

from agent.settings.workflows import Mode, PersonaExample

EXAMPLES: dict[Mode, tuple[PersonaExample, ...]] = {
    "support": (
        PersonaExample(
            customer="A bakery owner of 58, new to computers, using a till app",
            queries=("The till stopped printing receipts. What do I do?", "Can my daughter have her own login?"),
        ),
        PersonaExample(
            customer="A developer of 27 at a start-up, using a maps service",
            queries=("What is the rate limit for geocoding?", "How do I rotate a key without downtime?"),
        ),
    ),
    "shop": (
        PersonaExample(
            customer="A teacher of 41 in Oslo who cycles to work",
            queries=("studded winter bike tyres", "waterproof laptop pannier", "red marking pens bulk"),
        ),
        PersonaExample(
            customer="A student of 20 in Lyon who bakes in a small flat",
            queries=("compact stand mixer cheap", "sourdough proofing basket", "desk lamp with usb port"),
        ),
    ),
}
