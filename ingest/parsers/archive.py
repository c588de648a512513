"""The ZIP packages that Office, OpenDocument and EPUB files are, unpacked within the limits."""

import posixpath
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import unquote
from zipfile import BadZipFile, ZipFile, ZipInfo

from fovea.ingest.parsers.source import Source, damaged

if TYPE_CHECKING:
    from lxml.etree import _Element as Element

_ZIP_FAULTS = (BadZipFile, zlib.error, EOFError, RuntimeError, ValueError)
_DEEPEST_XML = 2048  # libxml2 stops there, before any parser can count
_MARKUP = (".xml", ".rels", "html", ".htm", ".opf")


class Link(NamedTuple):
    """A relationship of one part of an Office file."""

    kind: str  # such as "image" or "hyperlink"
    target: str  # a part's name, or an address outside the file


def open_zip(path: Path) -> ZipFile:
    try:
        return ZipFile(path)
    except _ZIP_FAULTS as error:
        raise damaged(path.name, "it is cut short or does not unpack") from error


def resolve(base: str, link: str) -> str:
    """The name of the part that a link inside the part `base` points to."""
    target = unquote(link.partition("#")[0])
    return posixpath.normpath(posixpath.join(posixpath.dirname(base), target)).lstrip("/")


def local_name(element: "Element") -> str:
    return str(element.tag).rpartition("}")[2]


def local_attribute(element: "Element | None", name: str) -> str:
    """An attribute in whatever namespace, such as `r:id`."""
    items = () if element is None else element.items()
    return next((value for key, value in items if key.endswith("}" + name)), "")


class Archive:
    """Parts by name, whatever its case: packages made on Windows often get that wrong."""

    def __init__(self, package: ZipFile, source: Source) -> None:
        self._package, self.source = package, source
        self._parts = {part.filename.lower(): part for part in package.infolist()}
        self._counted: set[str] = set()

    def __contains__(self, name: str) -> bool:
        return name.lower() in self._parts

    def admit_all(self) -> None:
        """Check every part against the limit, before a library unpacks them as it likes."""
        for part in self._parts.values():
            self._count(part)

    def read(self, name: str) -> bytes:
        if name not in self:
            raise damaged(self.source.name, f"its part {name} is missing")
        part = self._parts[name.lower()]
        self._count(part)
        try:
            with self._package.open(part) as file:
                return file.read(part.file_size)  # and no more, should the stated size be false
        except _ZIP_FAULTS as error:
            raise damaged(self.source.name, f"its part {name} does not unpack") from error

    def xml(self, name: str) -> "Element":
        from lxml import etree

        parser = etree.XMLParser(
            resolve_entities=False, huge_tree=True, remove_comments=True, remove_pis=True
        )
        try:
            return etree.fromstring(self.read(name).lstrip(), parser)
        except etree.XMLSyntaxError as error:
            if "depth" in error.msg:
                self.source.limits.check_nesting(self.source.name, _DEEPEST_XML)
            raise damaged(self.source.name, f"its part {name} is not well-formed") from error

    def links(self, part: str) -> dict[str, Link]:
        """What a part of an Office file links to, by id. The package itself is the part ""."""
        folder, slash, file = part.rpartition("/")
        name = f"{folder}{slash}_rels/{file}.rels"
        links = {}
        for link in self.xml(name) if name in self else ():
            target = link.get("Target", "")
            links[link.get("Id", "")] = Link(
                link.get("Type", "").rpartition("/")[2],
                target if link.get("TargetMode") == "External" else resolve(part, target),
            )
        return links

    def linked(self, part: str, *kinds: str) -> Iterator[str]:
        """The names of the parts of these kinds that `part` links to."""
        links = self.links(part).values()
        for kind in kinds:
            yield from (link.target for link in links if link.kind == kind and link.target in self)

    def _count(self, part: ZipInfo) -> None:
        """A picture or film counts only by what it grows, since the file's size covers the rest."""
        if part.filename not in self._counted:
            packed = 0 if part.filename.lower().endswith(_MARKUP) else part.compress_size
            self.source.unpack(max(0, part.file_size - packed))
            self._counted.add(part.filename)
