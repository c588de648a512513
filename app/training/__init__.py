"""Training a reader adapter on question sets."""
