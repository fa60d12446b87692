"""XML as labelling tools write it, with the line of each element."""

from dataclasses import dataclass
from typing import Any

from lxml import etree


@dataclass(slots=True)
class Element:
    tag: str
    line: int
    text: str
    attributes: dict[str, str]
    children: list["Element"]

    def all(self, *tags: str) -> list["Element"]:
        """The elements at a path of lower-case tags below this one."""
        found = [self]
        for tag in tags:
            found = [child for parent in found for child in parent.children if child.tag == tag]
        return found

    def value(self, *tags: str) -> str:
        """The text of the first element at that path, or an empty string."""
        return next((element.text.strip() for element in self.all(*tags)), "")


def parse(content: bytes) -> Element:
    """The root, in the encoding that the file declares. Raises ValueError, for entities too."""
    parser = etree.XMLParser(resolve_entities=False, no_network=True, remove_comments=True, remove_pis=True)
    try:
        root = etree.fromstring(content, parser)
    except etree.XMLSyntaxError as error:
        raise ValueError(f"not valid XML: {error.msg}") from None
    if (declared := root.getroottree().docinfo.internalDTD) is not None and declared.entities():
        raise ValueError("XML that declares entities is not read")
    return _element(root)


def _element(node: Any) -> Element:
    tag = node.tag.rpartition("}")[2].lower()
    return Element(tag, node.sourceline, node.text or "", dict(node.attrib), [*map(_element, node)])
