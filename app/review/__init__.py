"""Reviews: many questions times many documents, as a table with evidence in every cell.

questions/ reads a list, and `plan` crosses it with the files that `scopes` finds. `answering`
fills the cells, `saved` keeps them in the library beside what people made of them, and exports/
writes them out. `job` is all of that in one call.
"""

BATCH_SIZE = 16
ANSWERING = "Answering"  # the task under which finished cells are reported as progress
