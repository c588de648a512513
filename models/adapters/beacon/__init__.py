"""Activation Beacon (Zhang et al. 2024, arXiv 2401.03462): learned rows that stand in for text."""
