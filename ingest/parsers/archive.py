"""The ZIP packages that DOCX and EPUB files are, unpacked within the limits."""

import posixpath
import zlib
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import unquote
from zipfile import BadZipFile, ZipFile

from fovea.ingest.parsers.source import Source, damaged

if TYPE_CHECKING:
    from lxml.etree import _Element as Element

_ZIP_FAULTS = (BadZipFile, zlib.error, EOFError, RuntimeError, ValueError)
_DEEPEST_XML = 2048  # libxml2 stops there, before any reader can count


def open_zip(path: Path) -> ZipFile:
    try:
        return ZipFile(path)
    except _ZIP_FAULTS as error:
        raise damaged(path.name, "it is cut short or does not unpack") from error


def resolve(base: str, link: str) -> str:
    """The name of the part that a link inside the part `base` points to."""
    target = unquote(link.partition("#")[0])
    return posixpath.normpath(posixpath.join(posixpath.dirname(base), target)).lstrip("/")


class Archive:
    """Parts by name, whatever its case: packages made on Windows often get that wrong."""

    def __init__(self, package: ZipFile, source: Source) -> None:
        self._package, self._source = package, source
        self._parts = {part.filename.lower(): part for part in package.infolist()}
        self._unpacked = 0

    def __contains__(self, name: str) -> bool:
        return name.lower() in self._parts

    def read(self, name: str) -> bytes:
        if name not in self:
            raise damaged(self._source.name, f"its part {name} is missing")
        part = self._parts[name.lower()]
        self._unpacked += part.file_size
        self._source.limits.check_unpacked_size(self._source.name, self._unpacked)
        try:
            with self._package.open(part) as file:
                return file.read(part.file_size)  # and no more, should the stated size be false
        except _ZIP_FAULTS as error:
            raise damaged(self._source.name, f"its part {name} does not unpack") from error

    def xml(self, name: str) -> "Element":
        from lxml import etree

        parser = etree.XMLParser(
            resolve_entities=False, huge_tree=True, remove_comments=True, remove_pis=True
        )
        try:
            return etree.fromstring(self.read(name).lstrip(), parser)
        except etree.XMLSyntaxError as error:
            if "depth" in error.msg:
                self._source.limits.check_nesting(self._source.name, _DEEPEST_XML)
            raise damaged(self._source.name, f"its part {name} is not well-formed") from error
