"""What is indexed: windows of text, and their terms."""
