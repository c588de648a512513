"""Training, evaluation and benchmarks. Answering a question imports none of them."""
