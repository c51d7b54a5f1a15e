"""The `hbulk` command."""

import signal
import sys
from pathlib import Path

from . import _native

# The service starts its children with no environment, so they are told where this package is.
_LAUNCH = "import sys; sys.path.insert(0, sys.argv.pop(1)); from hbulk.__main__ import main; main()"


def main() -> None:
    # Python's own handler would wait for the command to return.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    launcher = [sys.executable, "-I", "-S", "-c", _LAUNCH, str(Path(__file__).absolute().parent.parent)]
    sys.exit(_native.main(launcher, sys.argv[1:]))


if __name__ == "__main__":
    main()
