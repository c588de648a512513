from itertools import count

from fovea.research.bench.review import measure


def test_the_sample_is_scaled_and_condensing_is_counted(tiny_model):
    settings = {"model": tiny_model, "device": "cpu", "dtype": "float32", "max_tokens": 2}
    rows = measure(8, sample=2, tokens=300, rows=20, clock=count().__next__, **settings)
    assert rows["Review against rag (times as fast)"] == 4
    assert rows["Review against rag, with condensing (times as fast)"] == 2
    assert rows["Review of 20 rows, peak memory (MB)"] > 0
