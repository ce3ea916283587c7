"""Logging that never makes its caller wait.

Standard error blocks on Ctrl-S, on text selected in a Windows console, and on a pipe that nobody
reads. A stop must go through all the same.
"""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from logging.handlers import QueueHandler, QueueListener
from queue import SimpleQueue

_FLUSH_S = 1.0


@contextmanager
def background_log(handler: logging.Handler) -> Iterator[None]:
    """Meanwhile, all that reaches the root logger goes to `handler`, on a thread of its own."""
    records: SimpleQueue[logging.LogRecord] = SimpleQueue()
    listener, entrance = QueueListener(records, handler), QueueHandler(records)
    listener.start()
    logging.root.addHandler(entrance)
    try:
        yield
    finally:
        logging.root.removeHandler(entrance)
        flushing = threading.Thread(target=listener.stop, daemon=True)
        flushing.start()
        flushing.join(_FLUSH_S)
