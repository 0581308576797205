"""A wiki's coloured boxes, as quotes that say what they are."""

from bs4 import Tag

from agent.knowledge.readers.html_tree import refill


def bold(words: str) -> Tag:
    return refill(Tag(name="strong"), [words])


def make_callout(box: Tag, label: Tag | str) -> None:
    """The label shares a line with the first words, so that no quote of a warning comes without it."""
    first = next((child for child in box.contents if child.get_text().strip()), None)
    box.name = "blockquote" if first else "div"
    if first:
        line = first if isinstance(first, Tag) and first.name == "p" else box
        refill(line, [label, " ", *line.contents])
