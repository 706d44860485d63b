"""Word recognizers."""
