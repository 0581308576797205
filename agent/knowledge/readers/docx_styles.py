"""A Word document's XML, and what its paragraphs and runs inherit from their styles."""

from collections.abc import Iterator

from lxml import etree

Element = etree._Element

WORD = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
W = f"{{{WORD}}}"

_OFF = ("0", "false", "off")


def find(element: Element | None, path: str) -> Element | None:
    return None if element is None else element.find(path, {"": WORD})


def value(element: Element | None, path: str, attribute: str = "val") -> str | None:
    found = find(element, path)
    return None if found is None else found.get(W + attribute)


def is_on(switch: Element | None) -> bool:
    return switch is not None and switch.get(W + "val") not in _OFF


def child(parent: Element, name: str, **attributes: str) -> Element:
    """Made if there is none, and given these attributes."""
    found = find(parent, name)
    if found is None:
        parent.insert(0, found := etree.Element(W + name))
    for key, text in attributes.items():
        found.set(W + key, text)
    return found


class Styles:
    def __init__(self, root: Element | None) -> None:
        self._by_id = {} if root is None else {style.get(W + "styleId"): style for style in root.iter(W + "style")}

    def chain(self, style_id: str | None) -> Iterator[Element]:
        """The style, then those that it is based on."""
        for _ in range(20):  # they can form a circle
            if style_id is None or (style := self._by_id.get(style_id)) is None:
                return
            yield style
            style_id = value(style, "basedOn")

    def of_paragraph(self, paragraph: Element, path: str) -> str | None:
        holders = [paragraph, *self.chain(value(paragraph, "pPr/pStyle"))]
        return next((found for holder in holders if (found := value(holder, f"pPr/{path}")) is not None), None)

    def of_run(self, run: Element, paragraph: Element) -> dict[str, Element]:
        """Its properties, by name."""
        holders = [run, *self.chain(value(run, "rPr/rStyle")), *self.chain(value(paragraph, "pPr/pStyle"))]
        own = (one for holder in reversed(holders) for one in holder.iterfind(f"{W}rPr/*"))
        return {one.tag.removeprefix(W): one for one in own}
