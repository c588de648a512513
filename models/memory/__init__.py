"""What a model keeps of a document: condensed KV, its files, and the plan for using it."""
