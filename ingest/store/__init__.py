"""The library on disk: one SQLite file, and a folder for each document."""
