"""Opens an HPXML file safely, and reads its elements while keeping a record of which were read."""

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from math import inf, isfinite
from pathlib import Path
from typing import overload
from xml.etree.ElementTree import Element, ParseError, TreeBuilder

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import DefusedXMLParser

from simulators.errors import InputError
from simulators.suggest import suggest

MAX_BYTES = 20_000_000
MAX_DEPTH = 40
_VERSIONS = {"2019/10": 3, "2023/09": 4, "2025/12": 5, "2014/6": 2, "2011/1": 1}


@dataclass(frozen=True)
class Document:
    """A parsed file. Its elements carry no namespace; `namespace` is the one that they had."""

    root: Element
    namespace: str
    source: str
    sha256: str


def open_document(path: str | Path) -> Document:
    """Parse a file, refusing entities and anything that is not HPXML 3 or later."""
    source = Path(path).name
    try:
        with Path(path).open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}). Check the path.") from None
    if len(content) > MAX_BYTES:
        raise InputError(f"{source}: is over {MAX_BYTES / 1e6:g} MB, too large for one home. Export that home alone.")
    try:
        parser = DefusedXMLParser(target=TreeBuilder(), forbid_dtd=True)
        parser.feed(content.lstrip(b" \t\r\n"))
        root = parser.close()
    except DefusedXmlException:
        raise InputError(f"{source}: has a DOCTYPE, which HPXML never needs. Remove it, or export again.") from None
    except (ParseError, LookupError, ValueError) as error:
        raise InputError(f"{source}: is not well-formed XML ({error}). Export it again as HPXML.") from None
    namespace, _, tag = root.tag.lstrip("{").rpartition("}")
    if tag != "HPXML":
        raise InputError(f"{source}: is XML but not HPXML: it begins with <{tag:.40}>. Export the audit as HPXML.")
    stated = root.get("schemaVersion", "")[:1]
    version = _VERSIONS.get(namespace.partition(".com/")[2], int(stated) if stated.isdecimal() else 4)
    if version < 3:
        raise InputError(
            f"{source}: is HPXML {version}; versions 3 and 4 are read. Export it in one of those, or upgrade it with "
            "NREL's hpxml-version-translator."
        )
    level = [root]
    for _ in range(MAX_DEPTH):
        for element in level:
            element.tag = element.tag.removeprefix(f"{{{namespace}}}")
        level = [child for element in level for child in element]
    if level:
        raise InputError(f"{source}: has elements nested over {MAX_DEPTH} deep, which HPXML never has. Export again.")
    return Document(root, namespace, source, hashlib.sha256(content).hexdigest())


@dataclass(frozen=True)
class Node:
    """An element, which may be absent: then so is everything in it. A path may list alternatives, as in "A|B/C"."""

    element: Element | None
    where: str
    source: str
    read: set[Element] = field(default_factory=set)

    def __bool__(self) -> bool:
        return self.element is not None

    @property
    def tag(self) -> str:
        return "" if self.element is None else self.element.tag

    @property
    def id(self) -> str:
        """Its SystemIdentifier, or its tag if it has none."""
        return identifier(self.element) or self.tag

    def all(self, path: str) -> list["Node"]:
        """Every element at a path."""
        if self.element is None:
            return []
        return [self._child(each) for option in path.split("|") for each in self.element.iterfind(option)]

    def one(self, path: str) -> "Node":
        """The first element at a path. Any others stay unread."""
        found = (self.element.find(option) for option in path.split("|")) if self.element is not None else ()
        return self._child(next((each for each in found if each is not None), None))

    def text(self, path: str) -> str:
        """The first text at a path, or "". All the alternatives count as read."""
        nodes = [self.one(option).element for option in path.split("|")]
        return next((text for each in nodes if each is not None and (text := " ".join((each.text or "").split()))), "")

    def word(self, path: str) -> str:
        """The text in lower case."""
        return self.text(path).lower()

    def choice[T](self, path: str, options: Mapping[str, T], default: T | None = None) -> T:
        """What a word stands for. With no default, the word is required."""
        word = self.word(path)
        if word in options:
            return options[word]
        if word:
            raise self.error(f"{_name(path)} is '{word:.60}', which is not known here. {suggest(word, options)}")
        if default is None:
            raise self._missing(path)
        return default

    def flag(self, path: str, default: bool = False) -> bool:
        return self.choice(path, {"true": True, "1": True, "false": False, "0": False}, default)

    def reference(self, path: str) -> str:
        """The id that an element refers to, or ""."""
        element = self.one(path).element
        return "" if element is None else element.get("idref") or element.get("id", "")

    @overload
    def number(self, path: str, default: None = None, *, low: float = ..., high: float = ...) -> float | None: ...
    @overload
    def number(self, path: str, default: float, *, low: float = ..., high: float = ...) -> float: ...
    def number(self, path: str, default: float | None = None, *, low: float = 0.0, high: float = 1e9) -> float | None:
        """A number within bounds, or the default."""
        text = self.text(path)
        return self._parsed(path, text, low, high) if text else default

    def required(self, path: str, *, low: float = 0.0, high: float = 1e9) -> float:
        """A number that nothing can stand in for."""
        if (value := self.number(path, low=low, high=high)) is None:
            raise self._missing(path)
        return value

    def numbers(self, path: str, count: int, low: float = 0.0, high: float = inf) -> tuple[float, ...] | None:
        """A list of `count` numbers with commas between them."""
        if not (text := self.text(path)):
            return None
        values = tuple(self._parsed(path, each, low, high) for each in text.split(","))
        if len(values) != count:
            raise self.error(f"{_name(path)} has {len(values)} numbers. Give {count}, with commas between them.")
        return values

    def ratings(self, path: str) -> dict[str, float]:
        """The Value of each element at a path, by its Units in lower case."""
        found = {each.word("Units"): each.number("Value") for each in self.all(path)}
        return {unit: value for unit, value in found.items() if value is not None}

    def ignore(self, path: str = ".") -> None:
        """Count all that is at a path as read, since it makes no difference to this home."""
        for node in self.all(path):
            self.read.update(node.element.iter())  # type: ignore[union-attr]

    def error(self, cause: str) -> InputError:
        return InputError(f"{self.source}, {self.where}: {cause}")

    def _parsed(self, path: str, text: str, low: float, high: float) -> float:
        try:
            value = float(text)
        except ValueError:
            value = inf
        if not isfinite(value):
            raise self.error(f"{_name(path)} is '{text:.40}'. Give a number, with a decimal point and no unit.")
        if not low <= value <= high:
            bound = f"at least {low:g}" if value < low else f"at most {high:g}"
            raise self.error(f"{_name(path)} is {value:g}, and must be {bound}. HPXML is in US units; check the value.")
        return value

    def _missing(self, path: str) -> InputError:
        return self.error(f"has no {_name(path)}, which the model needs. Add it in the audit, and export again.")

    def _child(self, element: Element | None) -> "Node":
        if element is None:
            return Node(None, self.where, self.source, self.read)
        self.read.add(element)
        name = identifier(element)
        return Node(element, f"{element.tag} '{name:.60}'" if name else self.where, self.source, self.read)


def identifier(element: Element | None) -> str:
    """The id of an element's SystemIdentifier, or ""."""
    found = None if element is None else element.find("SystemIdentifier")
    return "" if found is None else found.get("id", "")


def by_id(nodes: Iterable[Node]) -> dict[str, Node]:
    """The nodes by their ids, which others refer to and must therefore differ."""
    found: dict[str, Node] = {}
    for number, node in enumerate(nodes):
        name = identifier(node.element) or f"{node.tag} {number + 1}"
        if found.setdefault(name, node) is not node:
            raise node.error("shares its id with another element. Give each its own SystemIdentifier.")
    return found


def _name(path: str) -> str:
    return " or ".join(option.removeprefix("extension/") for option in path.split("|"))
