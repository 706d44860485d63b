"""The VITS network and its inference, with a loader and an exporter for each file format."""
