"""Statistics on token tables. Nothing here reads files or runs a model."""
