"""Run `tailtune train` with this script's arguments."""

import sys

from tailtune.cli.main import main

if __name__ == "__main__":
    main(["train", *sys.argv[1:]])
