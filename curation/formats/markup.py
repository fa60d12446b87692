"""XML as labelling tools write it, with the line of each element."""

from dataclasses import dataclass, field
from xml.parsers import expat


@dataclass(slots=True)
class Element:
    tag: str
    line: int
    text: str = ""
    children: list["Element"] = field(default_factory=list)

    def all(self, *tags: str) -> list["Element"]:
        """The elements at a path of lower-case tags below this one."""
        found = [self]
        for tag in tags:
            found = [child for parent in found for child in parent.children if child.tag == tag]
        return found

    def value(self, *tags: str) -> str:
        """The text of the first element at that path, or an empty string."""
        return next((element.text.strip() for element in self.all(*tags)), "")


def parse(text: str) -> Element:
    """The root element. Raises ValueError; entities, which can expand without bound, are refused."""
    parser = expat.ParserCreate()
    parser.buffer_text = True
    stack = [Element("", 0)]

    def start(tag: str, _: object) -> None:
        stack.append(Element(tag.lower().rpartition(":")[2], parser.CurrentLineNumber))
        stack[-2].children.append(stack[-1])

    def characters(data: str) -> None:
        if not stack[-1].children:
            stack[-1].text += data

    def refuse(*_: object) -> None:
        raise ValueError("XML that declares entities is not read")

    parser.StartElementHandler, parser.EndElementHandler = start, lambda _: stack.pop()
    parser.CharacterDataHandler, parser.EntityDeclHandler = characters, refuse
    try:
        parser.Parse(text, True)
    except expat.ExpatError as error:
        raise ValueError(f"not valid XML: {error}") from None
    return stack[0].children[0]
