"""The `phaze` command."""

import sys

from . import _native


def main() -> None:
    """Runs the command line, and exits with its status."""
    sys.exit(_native.main(["phaze", *sys.argv[1:]]))


if __name__ == "__main__":
    main()
