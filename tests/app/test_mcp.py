"""`fovea mcp`, through the SDK's own client."""

import asyncio
import json
import os
import sys

import pytest
from mcp import Client, StdioServerParameters
from mcp.client.stdio import stdio_client

from fovea import Library
from fovea.mcp.server import build
from tests.ingest.fixtures import pdf
from tests.ingest.shelf import SECRET, contents, prose, write

TERMS = "# Terms\n\n## 1. Rent\n\nIt is due monthly.\n\n## 2. Repairs\n\nThe tenant does them.\n"
BOUND = 24_000


@pytest.fixture
def shelf(tmp_path):
    library = Library()
    lease = pdf(tmp_path / "lease.pdf", "Rent is due monthly.", "Notice takes sixty days.")
    for path in (lease, write(tmp_path / "terms.md", TERMS)):
        library.add(path, condense=False)
    return library


def call(library, tool, **arguments):
    """A tool's result, or its message."""

    async def run():
        async with Client(build(library)) as client:
            return await client.call_tool(tool, arguments)

    result = asyncio.run(run())
    assert len(json.dumps(result.structured_content or result.content[0].text)) < BOUND
    return result.content[0].text if result.is_error else result.structured_content


def everything(library, tool, key, **arguments):
    found, offset = [], 0
    while offset is not None:
        result = call(library, tool, **arguments, offset=offset)
        found, offset = found + result[key], result["next_offset"]
    return found


def test_over_stdio_it_only_reads_and_loads_no_model(shelf, tmp_path):
    arguments = ["-X", "importtime", "-m", "fovea", "mcp"]
    server = StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ))
    before = contents(shelf.folder)

    async def run(log):
        async with Client(stdio_client(server, log)) as client:
            tools = (await client.list_tools()).tools
            calls = {"list_documents": {}, "search": {"query": "notice"}}
            calls |= {name: {"document": "terms.md"} for name in ("read", "outline")}
            return tools, [await client.call_tool(*each) for each in calls.items()]

    with (tmp_path / "log").open("w") as log:
        tools, results = asyncio.run(run(log))
    assert {tool.name: tool.input_schema.get("required", []) for tool in tools} == {
        "list_documents": [],
        "search": ["query"],
        "read": ["document"],
        "outline": ["document"],
        "ask": ["question"],
    }
    assert all(tool.annotations.read_only_hint and tool.description for tool in tools)
    assert not any(result.is_error for result in results)
    [passage] = results[1].structured_content["passages"]
    assert (passage["document"], passage["page"]) == ("lease.pdf", 2)
    assert "sixty" in passage["quote"]
    log = (tmp_path / "log").read_text()
    assert " mcp\n" in log and " torch\n" not in log
    assert contents(shelf.folder) == before


def test_reading_pages_and_sections(shelf):
    [page] = call(shelf, "read", document="LEASE.pdf", pages=2)["pages"]
    assert (page["page"], page["text"].strip()) == (2, "Notice takes sixty days.")
    assert len(call(shelf, "read", document="lease.pdf", pages="1-2")["pages"]) == 2
    for name in ("Repairs", "Section 2", "2. repairs"):
        [page] = call(shelf, "read", document="terms.md", section=name)["pages"]
        assert "tenant" in page["text"] and "monthly" not in page["text"]
    assert "Did you mean 'repairs'" in call(shelf, "read", document="terms.md", section="Repair")
    assert "from 1 to 2" in call(shelf, "read", document="lease.pdf", pages="7")
    assert len(call(shelf, "outline", document="terms.md", depth=1)["parts"]) == 1
    assert call(shelf, "search", query="notice", documents=["terms.md"]) == {"passages": []}


@pytest.mark.parametrize("tool", ["search", "read", "outline", "ask"])
def test_no_tool_takes_a_path(shelf, tmp_path, monkeypatch, tool):
    monkeypatch.chdir(tmp_path)
    private = write(tmp_path / "private.txt", SECRET)
    for path in (str(private), private.name, "x" * 100_000):
        arguments = {
            "search": {"query": SECRET, "documents": [path]},
            "ask": {"question": "What is it?", "documents": [path]},
        }.get(tool, {"document": path})
        assert "has no document" in call(shelf, tool, **arguments)
    assert len(shelf.documents()) == 2


def test_long_results_come_in_pieces_that_miss_nothing(tmp_path):
    library = Library()
    texts = {
        "book.md": "".join(f"## Part {n}\n\n{prose(n, 2)}\n\n" for n in range(300)),
        "slips.txt": "\f".join(f"Slip {n}x." for n in range(600)),
    }
    for name, text in texts.items():
        library.add(write(tmp_path / name, text), condense=False)
        pages = everything(library, "read", "pages", document=name)
        assert "".join(page["text"] for page in pages).split() == library.text(name).split()
    assert len(everything(library, "outline", "parts", document="book.md")) == 300
    assert 5 < len(call(library, "search", query="tenant", top_k=10**30)["passages"]) < 30
    many = library.documents() * 400
    library.documents = lambda: many
    assert len(everything(library, "list_documents", "documents")) == 800


def test_ask_gives_the_librarys_answer(library, tmp_path):
    assert "library is empty" in call(library, "ask", question="Why?")
    library.add(write(tmp_path / "lease.txt", "Rent is due.\fThe boiler is serviced in May."))
    expected = library.ask("When is the boiler serviced?")
    reply = call(library, "ask", question="When is the boiler serviced?", documents=["lease.txt"])
    assert (reply["answer"], reply["status"]) == (expected.text, expected.status)
    quotes = [(each["quote"], each["page"]) for each in reply["citations"] + reply["nearest"]]
    assert (
        quotes == [(each.quote, each.page) for each in expected.citations + expected.nearest] != []
    )
    assert "question is empty" in call(library, "ask", question=" ")
