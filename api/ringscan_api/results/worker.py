"""The imaging process. It ends at once when its input closes, however the service ended."""

import gc
import logging
import os
import pickle
import threading
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from queue import SimpleQueue
from typing import IO, TYPE_CHECKING

from ringscan_api.results.messages import (
    Advanced,
    Call,
    Cancel,
    Ended,
    FromWorker,
    Ready,
    Scanning,
)
from ringscan_drivers.children import take_standard_input, take_standard_output
from ringscan_imaging.errors import ImagingError

if TYPE_CHECKING:
    from ringscan_api.results.work import Work

logger = logging.getLogger(__name__)


class _Cancelled(ImagingError):
    pass


class _Worker:
    def __init__(self, orders: IO[bytes], reports: IO[bytes]) -> None:
        self._orders, self._reports = orders, reports
        self._reporting = threading.Lock()
        self._calls: SimpleQueue[Call | Scanning] = SimpleQueue()
        self._wanted: set[int] = set()
        self._scanning = Scanning()

    def run(self) -> None:
        threading.Thread(target=self._listen, daemon=True).start()
        gc.disable()  # Imports make many objects and no garbage.
        # This takes seconds, and the end of the service must be noticed meanwhile.
        from ringscan_api.results.work import Work

        gc.freeze()
        gc.enable()
        work = Work(lambda: self._scanning)
        self._report(Ready())
        # A thread for each kind of order, so that a slice never waits for a volume.
        lanes: dict[type, ThreadPoolExecutor] = defaultdict(lambda: ThreadPoolExecutor(1))
        while True:
            match self._calls.get():
                case Call() as call:
                    lanes[type(call.order)].submit(self._answer, work, call)
                case Scanning() as told:
                    lanes[Scanning].submit(work.follow, told)

    def _listen(self) -> None:
        try:
            while True:
                match pickle.load(self._orders):
                    case Call() as call:
                        self._wanted.add(call.id)
                        self._calls.put(call)
                    case Cancel(id=call_id):
                        self._wanted.discard(call_id)
                    case Scanning() as told:
                        self._scanning = told
                        self._calls.put(told)
        finally:
            os._exit(0)  # Whatever was being written is a draft, or is replaced whole.

    def _answer(self, work: "Work", call: Call) -> None:
        def progress(share: float, step: str) -> None:
            if call.id not in self._wanted:
                raise _Cancelled("It was cancelled.")
            self._report(Advanced(call.id, float(share), step))

        try:
            self._report(Ended(call.id, work.do(call.order, progress)))
        except (ImagingError, OSError) as error:
            self._report(Ended(call.id, error=str(error)))
        except Exception as error:
            logger.exception("Imaging met an error of its own.")
            self._report(Ended(call.id, error=f"{type(error).__name__}: {error}"))
        self._wanted.discard(call.id)

    def _report(self, message: FromWorker) -> None:
        with self._reporting:
            self._reports.write(pickle.dumps(message))
            self._reports.flush()


def main() -> None:
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    orders = os.fdopen(take_standard_input(), "rb")
    reports = os.fdopen(take_standard_output(), "wb")
    _Worker(orders, reports).run()


if __name__ == "__main__":
    main()
