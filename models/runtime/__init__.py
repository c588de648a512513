"""Finding, loading and placing models."""
