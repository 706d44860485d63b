"""Run `tailtune evaluate` with this script's arguments."""

import sys

from tailtune.cli.main import main

if __name__ == "__main__":
    main(["evaluate", *sys.argv[1:]])
