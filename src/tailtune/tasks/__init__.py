"""The Python API: one function per task, independent of Hydra."""
