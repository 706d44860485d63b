"""File formats and I/O: run directories, the cache, downloads and the plan log."""
