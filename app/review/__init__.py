"""Batch review: many questions times many documents, as a table with evidence in every cell."""

BATCH_SIZE = 16
ANSWERING = "Answering"  # the task under which finished rows are reported as progress
