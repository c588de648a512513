from fovea.research.bench import indexing


def test_the_benchmark_gives_every_row_at_the_sizes_asked_for():
    rows = indexing.measure(pages=(2, 4), documents=3, windows=12)
    assert sum(value > 0 for label, value in rows.items() if "pypdf" in label) == 2
    assert rows["Indexing 2 pages (s)"] > 0
    assert rows["Indexing 4 pages, peak extra memory (MB)"] >= 0
    assert sum("windows in 3 documents" in label for label in rows) == 2
