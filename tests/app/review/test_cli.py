import csv
import json
import signal
import subprocess
import sys
import time

import pytest
from typer.testing import CliRunner

from fovea.cli import app
from tests import tiny
from tests.app.review.samples import QUESTIONS
from tests.ingest import fixtures


def form(canvas):
    canvas.drawString(72, 700, "The tenant who must pay rent:")
    canvas.acroForm.textfield(name="tenant", value="Ada", x=230, y=695, height=16)


@pytest.fixture
def matter(tmp_path):
    """Twenty files as a review finds them."""
    (folder := tmp_path / "matter").mkdir()
    tracked = "<w:del><w:r><w:delText>30</w:delText></w:r></w:del><w:ins>{}</w:ins>"
    words = fixtures.run("The tenant must pay rent on day ") + tracked.format(fixtures.run("60"))
    fixtures.docx(folder / "tracked.docx", f"<w:p>{words}</w:p>")
    (folder / "note.txt").write_text("Müller must pay rent – €5.", "cp1252")
    fixtures.pdf(folder / "form.pdf", form)
    fixtures.lock(fixtures.pdf(folder / "locked.pdf", "Rent is secret."), "secret")
    for seed in range(16):
        (folder / f"lease-{seed}.txt").write_text(tiny.prose(5, seed))
    return folder


@pytest.fixture
def command(library, tmp_path):
    def words(*arguments):
        flags = ["--library", library.folder, "--model", library.settings.model, "--device", "cpu"]
        return [*map(str, ["batch", *arguments, *flags, "--dtype", "float32", "--max-tokens", 3])]

    return words


def rows_of(path):
    if not path.exists():
        return []
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def interrupt(arguments, output, how):
    """Send a signal as soon as the output has grown."""
    before, deadline = len(rows_of(output)), time.monotonic() + 600
    with subprocess.Popen(
        [sys.executable, "-m", "fovea", *arguments],
        stderr=subprocess.PIPE,
        text=True,
        # A shell that starts the tests in the background has them ignore Ctrl-C.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        while len(rows_of(output)) == before and process.poll() is None:
            assert time.monotonic() < deadline
            time.sleep(0.02)
        process.send_signal(how)
        return process.communicate()[1]


def test_a_review_table_overnight(library, command, matter, tmp_path):
    (questions := tmp_path / "questions.txt").write_text("\n".join(QUESTIONS))
    output = tmp_path / "review.csv"
    arguments = command(questions, matter, "--each", "-o", output, "--batch-size", 4)

    interrupt(arguments, output, signal.SIGKILL)
    messages = interrupt(arguments, output, signal.SIGINT)
    assert "same command" in messages and "Traceback" not in messages
    early = rows_of(output)
    assert 10 < len(early) < 200

    result = CliRunner().invoke(app, arguments)
    assert result.exit_code == 1
    assert "200 rows" in result.stdout and "10 failed" in result.stdout
    assert f"Keeping {len(early) - 10} of 200" in result.stderr
    rows, names = rows_of(output), sorted(path.name for path in matter.iterdir())
    assert [(r["question"], r["document"]) for r in rows] == [
        (q, name) for q in QUESTIONS for name in names
    ]
    assert all(row in rows for row in early)
    assert {row["document"] for row in rows if row["status"] == "error"} == {"locked.pdf"}
    quoted = [row for row in rows if row["quote"]]
    assert quoted and all(row["quote"] in library.text(row["document"]) for row in quoted)

    result = CliRunner().invoke(app, [*arguments, "--password", "secret"])
    assert result.exit_code == 0 and "Keeping 190 of 200" in result.stderr


def test_questions_from_stdin_with_the_flags_of_ask(command, files, tmp_path):
    output = tmp_path / "new" / "out.jsonl"
    arguments = command("-", files[0], "-o", output, "--beams", 2, "--n-best", 2, "--mode", "rag")
    result = CliRunner().invoke(app, arguments, input='{"id": 7, "question": "Rent?"}\n')
    assert result.exit_code == 0
    row = json.loads(output.read_text())
    assert (row["id"], row["document"], len(row["alternatives"])) == (7, "a.txt", 2)
