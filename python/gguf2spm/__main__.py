"""The gguf2spm command."""

import signal
import sys

from . import _native


def main() -> int:
    # Python's own handler would hold Ctrl-C back until the command had finished.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _native.run_command(["gguf2spm", *sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())
