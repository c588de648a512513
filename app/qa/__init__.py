"""From a question to a cited answer: retrieve, brief the model, decode, find the quote."""
