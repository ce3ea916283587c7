"""A real pseudo-terminal in front of a bench device's socket, as a serial port is to a device."""

import os
import select
import socket
import threading
from contextlib import suppress

import pytest


class Terminal:
    def __init__(self, connection):
        self._termios = pytest.importorskip("termios", reason="pseudo-terminals need POSIX")
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._connection = connection
        # Left as the system makes it, so that whoever opens it must set raw mode.
        self._master, self._slave = os.openpty()
        self.path = os.ttyname(self._slave)
        self._pump = threading.Thread(target=self._carry, daemon=True)
        self._pump.start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.unplug()

    @property
    def baud(self):
        speed = self._termios.tcgetattr(self._slave)[4]
        rates = (9600, 38400, 57600, 115200)
        return next(rate for rate in rates if getattr(self._termios, f"B{rate}") == speed)

    def unplug(self):
        if self._connection.fileno() >= 0:
            with suppress(OSError):
                self._connection.shutdown(socket.SHUT_RDWR)
            self._pump.join()
            self._connection.close()
            os.close(self._master)
            os.close(self._slave)

    def _carry(self):
        with suppress(OSError):
            while True:
                ready, _, _ = select.select([self._master, self._connection], [], [])
                if self._connection in ready:
                    if not (data := self._connection.recv(4096)):
                        return
                    os.write(self._master, data)
                if self._master in ready:
                    self._connection.sendall(os.read(self._master, 4096))
