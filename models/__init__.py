"""The language model and its memory. Nothing here knows about files or the database."""
