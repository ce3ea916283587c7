"""Runs `ringscan` commands as real processes, apart from the user's own services and token."""

import os
import secrets
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import mkdtemp

import psutil

PATIENCE_S = 60
WINDOWS = sys.platform == "win32"
OWN_GROUP = (
    {"creationflags": subprocess.CREATE_NO_WINDOW}
    if WINDOWS
    else {"start_new_session": True, "umask": 0o022}
)
CTRL_C_ON_ITS_CONSOLE = """
import ctypes, sys
windows = ctypes.windll.kernel32
windows.FreeConsole()
assert windows.AttachConsole(int(sys.argv[1]))
assert windows.SetConsoleCtrlHandler(None, True)
assert windows.GenerateConsoleCtrlEvent(0, 0)
"""


def until(condition):
    """The first true value of `condition()`."""
    deadline_s = time.monotonic() + PATIENCE_S
    while not (value := condition()):
        assert time.monotonic() < deadline_s, "it never happened"
        time.sleep(0.02)
    return value


def free_port():
    """Below those that the system deals out, so that no other test gets it before it is used."""
    while True:
        port = 20_000 + secrets.randbelow(10_000)
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port


def private_environment(home):
    """With these set, a command finds only the services that were started in `home`."""
    return {
        "HOME": str(home),
        "XDG_STATE_HOME": str(home / "state"),
        "XDG_DATA_HOME": str(home / "share"),
        "WIN_PD_OVERRIDE_LOCAL_APPDATA": str(home / "share"),
        "RINGSCAN_URL": "",
        "RINGSCAN_TOKEN": "",
    }


class Command:
    def __init__(self, process, folder):
        self.process = process
        self._folder = folder
        self._descendants = set()

    @property
    def stdout(self):
        return (self._folder / "stdout").read_text(encoding="utf-8")

    @property
    def stderr(self):
        return (self._folder / "stderr").read_text(encoding="utf-8")

    def descendants(self):
        """Every process that has been seen below this one."""
        if self.process.poll() is None:
            with suppress(psutil.NoSuchProcess):
                self._descendants.update(psutil.Process(self.process.pid).children(recursive=True))
        return self._descendants

    def wait_for(self, text):
        def printed():
            ended = self.process.poll() is not None
            found = text in self.stdout + self.stderr
            assert found or not ended, f"it ended without printing {text!r}:\n{self.stderr}"
            return found

        until(printed)

    def link(self):
        """The address and token in the sign-in link of `ringscan serve`."""
        self.wait_for("#token=")
        url, token = self.stdout.strip().split("/#token=")
        return url, token

    def type(self, line):
        self.process.stdin.write(line)
        self.process.stdin.flush()

    def press_ctrl_c(self):
        """A terminal signals its whole foreground group. On Windows, a whole console hears it."""
        self.descendants()
        if WINDOWS:
            press = [sys.executable, "-c", CTRL_C_ON_ITS_CONSOLE, str(self.process.pid)]
            subprocess.run(press, check=True)
        else:
            os.killpg(self.process.pid, signal.SIGINT)

    def finish(self):
        """The exit status. It fails if a process was left behind."""

        def ended():
            self.descendants()
            return self.process.poll() is not None

        until(ended)
        assert [process for process in self._descendants if lives(process)] == []
        return self.process.returncode


@contextmanager
def command(home, *arguments, **environment):
    folder = Path(mkdtemp(dir=home, prefix="command-"))
    with (
        (folder / "stdout").open("w") as stdout,
        (folder / "stderr").open("w") as stderr,
        subprocess.Popen(
            [sys.executable, "-m", "ringscan", *map(str, arguments)],
            stdin=subprocess.PIPE,
            stdout=stdout,
            stderr=stderr,
            text=True,
            cwd=folder,
            env=os.environ | private_environment(home) | environment,
            **OWN_GROUP,
        ) as process,
    ):
        running = Command(process, folder)
        try:
            yield running
        finally:
            descendants = running.descendants()
            process.kill()
            kill_all(descendants)


def freeze_all(processes):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.suspend()


def kill_all(processes):
    """As when the computer fails: none of them lives to notice the end of another."""
    freeze_all(processes)
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()


def children_running(serving, module):
    found = []
    # On Windows the command's own process is only a venv's launcher.
    for child in psutil.Process(serving.process.pid).children(recursive=WINDOWS):
        with suppress(psutil.NoSuchProcess):  # It has ended since it was listed.
            found += [child] * (module in child.cmdline())
    return found


def imaging_process(serving):
    return until(lambda: children_running(serving, "ringscan_api.results.worker"))[0]


def start_early(request, name):
    """Starts a fixture that mostly waits beside the other tests, if a chosen test needs it."""
    if any(name in item.fixturenames for item in request.session.items):
        request.getfixturevalue(name)


def lives(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
