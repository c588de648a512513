"""Ask long documents on your own machine and get a quote and page to check."""
