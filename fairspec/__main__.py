"""The process around the `fairspec` command."""

import errno
import gc
import io
import os
import signal
import sys
from typing import Any, TextIO

from fairspec.diagnostics import error

_STOPS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP", "SIGBREAK") if hasattr(signal, name)]
_READER_LEFT = (errno.EPIPE, errno.EINVAL)  # the second is how Windows says it


class _Output(io.FileIO):
    """Standard output or error. A reader that leaves early, as `head` does, must not change the verdict."""

    failed = False

    def write(self, content: Any) -> int:
        try:
            return len(content) if self.failed else super().write(content)
        except OSError as fault:
            self.failed = True
            if fault.errno in _READER_LEFT or self.fileno() != 1:
                return len(content)
            raise error("unwritable", f"cannot write to standard output: {fault.strerror}") from None


def _in_utf8(stream: TextIO | None) -> TextIO | None:
    """A file or a pipe gets UTF-8 on every machine. A terminal keeps its encoding, and is never failed by a name."""
    if not isinstance(stream, io.TextIOWrapper):
        return stream
    if stream.isatty():
        stream.reconfigure(errors="backslashreplace")
        return stream
    raw = _Output(stream.fileno(), "w", closefd=False)
    return io.TextIOWrapper(io.BufferedWriter(raw), "utf-8", "backslashreplace", line_buffering=True)


def _stop(number: int, frame: object) -> None:
    """Stop as on Ctrl-C, so that scratch files are removed. A kill often comes twice, and must not cut that short."""
    for stop in _STOPS:
        signal.signal(stop, lambda number, frame: None)
    raise KeyboardInterrupt


def run() -> None:
    # Most of a small check is start-up, and imports leave no garbage.
    gc.set_threshold(200_000)
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")
    # fairspec's matrices are too small for BLAS's threads to pay, and starting them takes time.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    for stop in _STOPS:
        if signal.getsignal(stop) != signal.SIG_IGN:  # as under `nohup`
            signal.signal(stop, _stop)
    sys.stdout, sys.stderr = _in_utf8(sys.stdout), _in_utf8(sys.stderr)
    from fairspec.cli import main

    code = main()
    gc.freeze()  # or Python searches every loaded module for garbage as it exits
    sys.exit(code)


if __name__ == "__main__":
    run()
