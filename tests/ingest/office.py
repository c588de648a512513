"""Builders of Word files with pictures and charts, and of Outlook's and old Word's container."""

import struct
from io import BytesIO
from zipfile import ZipFile

from PIL import Image

from tests.ingest.fixtures import docx, package

RELATIONSHIPS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
_END, _FREE = 0xFFFFFFFE, 0xFFFFFFFF


def png(colour, size=(120, 80)):
    Image.new("RGB", size, colour).save(data := BytesIO(), "PNG")
    return data.getvalue()


def pointer(tag, attribute, name):
    """An element for `linked_docx` that points to the part or address `name`."""
    return f'<w:{tag} xmlns:r="{RELATIONSHIPS}" r:{attribute}="{name}"/>'


def picture(name):
    return f"<w:r>{pointer('blip', 'embed', name)}</w:r>"


def chart(values):
    """The XML of a bar chart of visitors."""

    def points(items):
        return "".join(f'<pt idx="{at}"><v>{item}</v></pt>' for at, item in enumerate(items))

    series = (
        f"<tx><v>Visitors</v></tx><cat>{points(values)}</cat><val>{points(values.values())}</val>"
    )
    plot = f"<plotArea><barChart><ser>{series}</ser></barChart></plotArea>"
    return f"<chartSpace><chart><title><p><t>Mill</t></p></title>{plot}</chart></chartSpace>"


def linked_docx(path, body, targets):
    """A Word file that links, by their names, to parts with some content or else to addresses."""
    with ZipFile(docx(path, body)) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    links = "".join(
        f'<Relationship Id="{name}" Type="x" Target="{name}"'
        + ("/>" if content else ' TargetMode="External"/>')
        for name, content in targets.items()
    )
    parts["word/_rels/document.xml.rels"] = f"<Relationships>{links}</Relationships>"
    return package(path, parts | {f"word/{name}": data for name, data in targets.items() if data})


def compound(tree):
    """A compound file from a dict of small streams and of further dicts."""
    entries, small, chains = [], bytearray(), []

    def add(name, content):
        index = len(entries)
        entries.append(entry := {"name": name, "next": _FREE, "child": _FREE, "at": 0, "size": 0})
        if isinstance(content, dict):
            entry["kind"] = 1 if index else 5
            for child in [add(*item) for item in content.items()]:
                entries[child]["next"], entry["child"] = entry["child"], child
        else:
            entry |= {"kind": 2, "at": len(chains), "size": len(content)}
            small.extend(_padded(content, 64))
            chains.extend([*range(len(chains) + 1, len(small) // 64), _END])
        return index

    add("Root Entry", tree)
    entries[0] |= {"at": 1, "size": len(small)}
    directory = b"".join(
        struct.pack(
            "<64sHBBIII36xIQ",
            *(e["name"].encode("utf-16-le"), 2 * len(e["name"]) + 2, e["kind"], 1),
            *(_FREE, e["next"], e["child"], e["at"], e["size"]),
        )
        for e in entries
    )
    parts = [_padded(part, 512) for part in (small, _numbers(chains), directory)]
    table, starts = [0xFFFFFFFD], []
    for part in parts:
        starts.append(len(table))
        table += [*range(len(table) + 1, len(table) + len(part) // 512), _END]
    header = bytes.fromhex("d0cf11e0a1b11ae1") + struct.pack(
        "<16x5H10x8I",
        *(0x3E, 3, 0xFFFE, 9, 6, 1, starts[2], 0, 4096, starts[1], len(parts[1]) // 512, _END, 0),
    )
    sectors = (header + _numbers([0]), _numbers(table))
    return b"".join([*(sector.ljust(512, b"\xff") for sector in sectors), *parts])


def msg(properties, attachments=()):
    """An Outlook message from its text or bytes by MAPI id, and pairs of file name and content."""

    def storage(values, header):
        streams = {}
        for id, value in values.items():
            data, kind = (
                (value, 0x102) if isinstance(value, bytes) else (value.encode("utf-16-le"), 31)
            )
            streams[f"__substg1.0_{id:04X}{kind:04X}"] = data
            header += struct.pack("<HHIQ", kind, id, 6, len(data))
        return streams | {"__properties_version1.0": header}

    files = {
        f"__attach_version1.0_#{at:08X}": storage({0x3707: name, 0x3701: data}, bytes(8))
        for at, (name, data) in enumerate(attachments)
    }
    return compound(storage(properties, bytes(32)) | files)


def _padded(data, size):
    return bytes(data) + bytes(-len(data) % size)


def _numbers(values):
    return struct.pack(f"<{len(values)}I", *values)
