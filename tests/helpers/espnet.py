"""A stub of espnet in a virtual environment."""

import sysconfig
from pathlib import Path

import numpy as np


def install_espnet_stub(environment_directory, inference_source):
    """Install `inference_source` as `espnet2.bin.s2t_inference`, with espnet's metadata and this process's numpy."""
    site_directory = Path(sysconfig.get_path("purelib", vars={"base": environment_directory}))
    files = {
        "numpy.pth": str(Path(np.__file__).parents[1]),
        "espnet_model_zoo.py": "",
        "espnet-1.dist-info/METADATA": "Name: espnet\nVersion: 1\n",
        "espnet2/bin/s2t_inference.py": inference_source,
    }
    for name, content in files.items():
        path = site_directory / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content, encoding="utf-8")
