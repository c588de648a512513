import shutil

import pytest

import fovea
from fovea.answers import MemoryUse, WindowUse
from fovea.errors import FoveaError, ModelError, UsageError
from fovea.models.memory.document import DocumentMemory
from fovea.progress import Progress
from fovea.review import ANSWERING, estimate
from tests import tiny
from tests.app.review.samples import QUESTIONS, untimed


def stop_after(rows):
    def progress(step):
        if step.task == ANSWERING and step.done >= rows:
            raise KeyboardInterrupt

    return progress


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"temperature": 1.0, "top_p": 0.9, "seed": 3},
        {"beams": 3, "n_best": 2},
        {"stop": ["e", "t"], "decline": False},
        {"mode": "rag"},
        {"mode": "full"},
    ],
)
def test_each_row_is_what_ask_gives(library, files, options):
    review = library.review(QUESTIONS[:2], files[:2], each=True, **options)
    assert bool(library.condensed("a.txt")) == ("mode" not in options)
    assert [(row.id, row.document) for row in review] == [
        (id, name) for id in "12" for name in ("a.txt", "b.txt")
    ]
    for row in review:
        alone = library.ask(row.question, row.document, **options)
        for field in ("text", "status", "citations", "memory", "finish_reason"):
            assert getattr(row.answer, field) == getattr(alone, field)
        assert len(row.answer.alternatives) == options.get("n_best", 0)


def test_work_is_grouped_by_document_and_batched(library, files, monkeypatch):
    steps, calls, ask_each = [], [], library.ask_each

    def record(questions, **options):
        calls.append(("".join(q.documents[0].name[0] for q in questions), options["at_once"]))
        return ask_each(questions, **options)

    monkeypatch.setattr(library, "ask_each", record)
    library.review(QUESTIONS[:3], files, each=True, batch_size=4, progress=steps.append)
    (first, _), (second, _), rest = calls
    assert rest == ("aaabbbccc".replace(first + second, ""), 4)
    assert [step.done for step in steps if step.task == ANSWERING] == list(range(10))


def test_each_needed_window_is_read_once_and_no_other(library, tmp_path, monkeypatch):
    (path := tmp_path / "long.txt").write_text(tiny.prose(400, 0))
    read, condensed = [], DocumentMemory._condensed

    def record(memory, indices, settings):
        read.extend(indices)
        return condensed(memory, indices, settings)

    monkeypatch.setattr(DocumentMemory, "_condensed", record)
    review = library.review(QUESTIONS[:3] * 2, path, condense=False, second_look=0)
    uses = [use for row in review for use in row.answer.memory.windows]
    assert sorted(read) == sorted({use.index for use in uses if use.ratio in (1, 2)})
    assert len(read) < library.document(path).windows


def test_a_long_review_tells_its_time_after_two_cells(library, files, monkeypatch):
    now, events = [0], []

    def ask_each(questions, progress, **options):
        for index in range(len(questions)):
            for done in (1, 2):
                now[0] += 120
                progress(Progress("Reading passages", done, 2))
            now[0] += 60
            events.append("answer")
            sharp = tuple(WindowUse("", at, 1, 1) for at in range(50))
            yield index, fovea.Answer("Yes.", "answered", memory=MemoryUse(windows=sharp))

    monkeypatch.setattr(library, "ask_each", ask_each)
    monkeypatch.setattr(estimate, "monotonic", lambda: now[0])
    library.review(QUESTIONS[:2], files, each=True, warn=events.append)
    minutes = 6 + 2 * sum(document.windows for document in library.documents())
    assert events[:2] + events[3:] == ["answer"] * 6
    assert events[2].startswith(f"6 cells will take roughly {minutes} min")


def test_a_row_sees_only_the_document_that_it_names(library, files, tmp_path):
    listing = tmp_path / "questions.csv"
    listing.write_text("question,file\nRent?,matter\\b.txt\nRent?,c.txt\nRent?,\nRent?,d.txt\n")
    review = library.review(listing, [files[0], files[2]])
    seen = [{window.document for window in row.answer.memory.windows} for row in review[:3]]
    assert seen == [{"b.txt"}, {"c.txt"}, {"a.txt", "c.txt"}]
    assert (review[3].document, review[3].status) == ("d.txt", "error")
    assert not review.ok


def test_namesakes_and_copies_each_get_their_rows(library, files, tmp_path):
    (other := tmp_path / "other").mkdir()
    (other / "a.txt").write_text(tiny.prose(5, seed=9))
    shutil.copy(files[0], other / "copy.txt")
    for _ in range(2):
        review = library.review(["Who shall pay rent?"], [files[0], other, files[0]], each=True)
        assert [row.document for row in review] == ["a.txt", "a (other).txt", "copy.txt"]
        quotes = review[2].answer.citations or review[2].answer.nearest
        assert {quote.document for quote in quotes} == {"copy.txt"}


def test_a_folder_does_not_review_its_own_questions_and_output(library, files):
    folder = files[0].parent
    (folder / "q.txt").write_text("Rent?")
    for _ in range(2):
        assert (
            len(library.review(folder / "q.txt", folder, each=True, output=folder / "o.html")) == 3
        )


def test_an_unreadable_file_among_several_is_noted(library, files):
    files[1].write_text("")
    heard = []
    [row] = review = library.review(["Rent?"], files, warn=heard.append)
    assert row.status != "error" and not review.ok
    assert "Left out: b.txt is empty" in row.answer.notes[-1]
    assert "b.txt is empty" in heard[0]


def test_a_bad_question_fails_alone(library, files):
    review = library.review(["Rent?", "Why " * 2000, "Notice?"], files[0])
    assert [row.status == "error" for row in review] == [False, True, False]
    assert "Shorten it" in review[1].error


@pytest.mark.parametrize("options", [{"condense": False}, {"wait": 1e-6}])
def test_without_condensing(library, files, options):
    long = files[0].with_name("long.txt")
    long.write_text(tiny.prose(300))
    assert library.review(["Rent?"], long, **options).ok
    assert library.condensed("long.txt") < library.document("long.txt").windows


def test_faults_are_found_before_the_model_loads(files, tmp_path):
    (questions := tmp_path / "q.csv").write_text("question\nRent?")
    (mine := tmp_path / "mine.csv").write_text("my work")
    with fovea.Library(tmp_path / "library", model=tmp_path / "no-model") as library:
        for output, message in ((mine, "exists"), (questions, "holds the q"), ("o.pdf", r"\.xlsx")):
            with pytest.raises(UsageError, match=message):
                library.review(questions, files, output=output, overwrite=output != mine)
        with pytest.raises(ModelError):
            library.review(questions, files, output=tmp_path / "out.csv")
        assert not library.reviews.list()
    assert mine.read_text() == "my work"
    assert {path.name for path in tmp_path.iterdir()} == {"library", "matter", "mine.csv", "q.csv"}


def test_an_interrupted_review_resumes(library, files, asked, tmp_path):
    job = {"each": True, "batch_size": 2, "output": tmp_path / "out.jsonl"}
    with pytest.raises(KeyboardInterrupt):
        library.review(QUESTIONS[:3], files, progress=stop_after(4), **job)
    assert len(untimed(job["output"])) == 4
    library.review(QUESTIONS[:3], files, **job)
    assert len(asked) == len(set(asked)) == 9
    assert untimed(job["output"]) == untimed(library.review(QUESTIONS[:3], files, each=True))


def test_only_what_changed_is_answered_anew(library, files, asked, tmp_path):
    def run(questions, name="out.csv", **options):
        asked.clear()
        library.review(questions, files[:2], each=True, output=tmp_path / name, **options)
        return sorted(asked)

    run(["Rent?", "Notice?"])
    assert run(["Notice?", "Rent?"]) == run(["Rent?", "Notice?"], "out.xlsx") == []
    assert run(["Rent?", "Deposit?"]) == [("Deposit?", "a.txt"), ("Deposit?", "b.txt")]
    files[1].write_text(tiny.prose(10, seed=7))
    assert run(["Rent?", "Deposit?"]) == [("Deposit?", "b.txt"), ("Rent?", "b.txt")]
    assert len(run(["Rent?", "Deposit?"], top_k=1)) == 4


def test_new_weights_in_the_same_folder_are_asked_anew(files, tmp_path):
    texts = []
    for seed in (1, 2):
        model = tiny.save(tmp_path / "model", seed=seed)
        with fovea.Library(model=model, dtype="float32", max_tokens=4, decline=False) as library:
            texts.append(
                library.review(["Rent?"], files[0], output=tmp_path / "o.csv")[0].answer.text
            )
    assert texts[0] != texts[1]


def test_a_result_is_not_changed_by_a_later_run(library, files, tmp_path):
    first = library.review(["Rent?"], files[0], output=tmp_path / "out.csv")
    before = list(first)
    library.review(["Notice?"], files[0], output=tmp_path / "out.csv")
    assert list(first) == before


def test_an_output_that_was_cut_short_is_completed_but_an_edited_one_is_kept(
    library, files, tmp_path
):
    output = tmp_path / "out.csv"
    library.review(QUESTIONS[:2], files[0], output=output)
    whole = output.read_bytes()
    output.write_bytes(whole[:-9])
    library.review(QUESTIONS[:2], files[0], output=output)
    assert output.read_bytes() == whole

    output.write_bytes(whole + b"checked by Ada")
    with pytest.raises(UsageError, match="edited"):
        library.review(QUESTIONS[:2], files[0], output=output)
    library.review(QUESTIONS[:2], files[0], output=output, overwrite=True)
    assert output.read_bytes() == whole


def test_an_edit_during_the_run_is_kept_and_so_are_the_answers(library, files, asked, tmp_path):
    output = tmp_path / "out.csv"
    with pytest.raises(UsageError, match="edited"):
        library.review(
            QUESTIONS,
            files[0],
            output=output,
            progress=lambda step: step.task == ANSWERING and output.write_text("mine"),
        )
    output.rename(tmp_path / "mine.csv")
    assert len(library.review(QUESTIONS, files[0], output=output)) == 10
    assert len(asked) == 10


def test_two_runs_do_not_share_an_output(library, files, tmp_path):
    def run(**more):
        library.review(["Rent?"], files[0], output=tmp_path / "out.csv", **more)

    with pytest.raises(FoveaError, match="Another review"):
        run(progress=lambda step: run())


def test_a_damaged_journal_is_explained_and_left(library, files, tmp_path):
    (journal := tmp_path / "out.fovea-resume").write_text("not a database " * 50)
    with pytest.raises(FoveaError, match="Delete that file"):
        library.review(["Rent?"], files[0], output=tmp_path / "out.csv")
    assert journal.exists()


def test_windows_condensed_meanwhile_are_not_read_again(library, files):
    """As when the web page's background thread is on the same document."""
    written = []

    def stamps():
        return {path: path.stat().st_ino for path in library.folder.rglob("coarse/*")}

    def overtake(step):
        if step.task.startswith("Condensing") and not written:
            library.condense()
            written.append(stamps())

    library.review(["Rent?"], files[0], progress=overtake)
    assert written[0] and stamps() == written[0]
