"""Old Office files, and OpenDocument sheets and slides, which LibreOffice converts for us."""

import os
import shutil
import subprocess
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
from olefile import OleFileIO, isOleFile

from fovea.errors import DocumentError
from fovea.ingest.parsers.archive import Archive, open_zip
from fovea.ingest.parsers.attachments import parse_inner
from fovea.ingest.parsers.source import Source
from fovea.ingest.records import Content

_MODERN = {"doc": "docx", "xls": "xlsx", "ppt": "pptx", "ods": "xlsx", "odp": "pptx"}
_FOLDERS = ("/Applications/LibreOffice.app/Contents/MacOS", r"C:\Program Files\LibreOffice\program")
_SECONDS = 300
# A new profile that runs no macros, and fetches nothing that a document links to.
_PROFILE = """<oor:items xmlns:oor="http://openoffice.org/2001/registry">
<item oor:path="/org.openoffice.Office.Common/Security/Scripting">
<prop oor:name="DisableMacrosExecution"><value>true</value></prop>
<prop oor:name="BlockUntrustedRefererLinks"><value>true</value></prop>
</item></oor:items>"""


def program() -> str | None:
    return shutil.which("soffice", path=os.pathsep.join([*os.get_exec_path(), *_FOLDERS]))


def read(source: Source) -> Content:
    kind = _kind(source)
    remedy = f"save it as {_MODERN[kind].upper()}"
    if not (soffice := program()):
        raise DocumentError(
            f"{source.name} needs LibreOffice to be read. "
            f"Install it from libreoffice.org, or {remedy}."
        )
    with TemporaryDirectory(prefix="fovea-") as name:
        copy = Path(shutil.copyfile(source.path, Path(name, f"document.{kind}")))
        converted = _convert(soffice, copy, _MODERN[kind])
    if not converted:
        raise DocumentError(
            f"{source.name} could not be converted by LibreOffice: it may be damaged or locked "
            f"with a password. Open it and {remedy}."
        )
    return replace(parse_inner(source, source.name, converted), format=kind)


def _kind(source: Source) -> str:
    if not isOleFile(str(source.path)):
        with open_zip(source.path) as package:
            archive = Archive(package, source)
            archive.admit_all()
            if "mimetype" not in archive:
                return "xls"
            return "ods" if b"spreadsheet" in archive.read("mimetype") else "odp"
    with OleFileIO(str(source.path)) as file:
        if file.exists("WordDocument"):
            return "doc"
        return "ppt" if file.exists("PowerPoint Document") else "xls"


def _convert(soffice: str, path: Path, target: str) -> bytes:
    profile = path.with_name("profile")
    (profile / "user").mkdir(parents=True)
    (profile / "user/registrymodifications.xcu").write_text(_PROFILE)
    command = [soffice, f"-env:UserInstallation={profile.as_uri()}", "--headless", "--norestore"]
    command += ["--convert-to", target, "--outdir", str(path.parent), str(path)]
    quiet = subprocess.DEVNULL
    with subprocess.Popen(command, stdin=quiet, stdout=quiet, stderr=quiet) as process:
        try:
            process.wait(_SECONDS)
        except subprocess.TimeoutExpired:
            return b""
        finally:
            if process.poll() is None:  # `soffice` is a launcher, whose child does the work.
                with suppress(psutil.Error):
                    for child in psutil.Process(process.pid).children(recursive=True):
                        child.kill()
                process.kill()
    converted = path.with_suffix(f".{target}")
    return converted.read_bytes() if converted.exists() else b""
