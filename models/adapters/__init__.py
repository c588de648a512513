"""Small trained weights that act beside a frozen model."""
