"""EPUB: the chapters of the spine, in order."""

from functools import partial

from fovea.errors import DocumentError
from fovea.ingest.parsers import html
from fovea.ingest.parsers.archive import Archive, open_zip, resolve
from fovea.ingest.parsers.encoding import decode
from fovea.ingest.parsers.flow import Flow, to_content
from fovea.ingest.parsers.source import Source, damaged
from fovea.ingest.records import Content

_ENCRYPTION = "META-INF/encryption.xml"


def read(source: Source) -> Content:
    flow, missing = Flow(), []
    with open_zip(source.path) as package:
        archive = Archive(package, source)
        chapters = _spine(archive, source)
        _refuse_drm(archive, chapters, source)
        for done, chapter in enumerate(chapters, 1):
            if chapter in archive:
                files = partial(_beside, archive, chapter)
                html.parse(decode(archive.read(chapter)), flow, source, files)
                flow.end_block()
            else:
                missing.append(chapter)
            source.report(done, len(chapters))
    warnings = [f"These chapters are missing from it: {', '.join(missing)}."] if missing else []
    return to_content("epub", flow.blocks(), source, warnings + flow.warnings())


def _beside(archive: Archive, chapter: str, link: str) -> bytes | None:
    return archive.read(name) if (name := resolve(chapter, link)) in archive else None


def _spine(archive: Archive, source: Source) -> list[str]:
    root = archive.xml("META-INF/container.xml").find(".//{*}rootfile")
    if root is None:
        raise damaged(source.name, "it does not list its chapters")
    name = root.get("full-path", "")
    package = archive.xml(name)
    links = {
        item.get("id"): resolve(name, item.get("href", ""))
        for item in package.iter("{*}item")
        if not item.get("media-type", "").startswith("image/")
    }
    references = (item.get("idref") for item in package.iter("{*}itemref"))
    return list(dict.fromkeys(links[reference] for reference in references if reference in links))


def _refuse_drm(archive: Archive, chapters: list[str], source: Source) -> None:
    """Encrypted fonts are common and harmless; encrypted chapters would be read as noise."""
    if _ENCRYPTION in archive:
        references = archive.xml(_ENCRYPTION).iter("{*}CipherReference")
        if {resolve("", reference.get("URI", "")) for reference in references} & set(chapters):
            raise DocumentError(f"{source.name} is protected by DRM. Add a copy without it.")
