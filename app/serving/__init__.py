"""A loaded model, and who runs on it next."""
