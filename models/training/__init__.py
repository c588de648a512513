"""Fitting small weights on a frozen model."""
