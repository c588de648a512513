"""Files become pages, windows and a search index. Nothing here needs a language model."""
