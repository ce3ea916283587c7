"""A pytest plug-in that keeps asyncio's loops from sleeping for ever under Wine.

A thread wakes a loop by sending it a byte. Wine 8 refuses that send while another thread's is under
way, and asyncio takes the refusal to mean that bytes are waiting. So the threads take turns.
"""

import threading
from asyncio.proactor_events import BaseProactorEventLoop
from asyncio.selector_events import BaseSelectorEventLoop

_TURN = threading.RLock()


def _in_turn(wake):
    def wake_in_turn(loop):
        with _TURN:
            wake(loop)

    return wake_in_turn


for kind in (BaseProactorEventLoop, BaseSelectorEventLoop):
    kind._write_to_self = _in_turn(kind._write_to_self)
