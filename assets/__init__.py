"""The sample document, which ships with the package."""
