"""From a prompt over assembled memory to text."""
