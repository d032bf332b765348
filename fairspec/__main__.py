"""The process around the `fairspec` command."""

import gc
import os
import signal
import sys


def run() -> None:
    # Most of a small check is start-up. Imports leave no garbage, and neither does an exit need collecting.
    gc.set_threshold(200_000)
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")
    # fairspec's matrices are too small for BLAS's threads to pay, and starting them takes time.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Stop on a kill as on Ctrl-C, so that a half-written scratch file is removed.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    from fairspec.cli import main

    code = main()
    gc.freeze()
    sys.exit(code)


if __name__ == "__main__":
    run()
