"""Other people's DICOM programs: DCMTK's receiver, and David Clunie's validator."""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

_SCRIPTS = Path(sys.executable).parent


def dciodvfy(path):
    program = shutil.which("dciodvfy", path=_SCRIPTS) or pytest.skip("needs dicom3tools")
    lines = subprocess.run([program, path], capture_output=True, text=True, check=False).stderr
    assert "Image" in lines
    return lines.splitlines()


@contextmanager
def storescp(port, inbox, *options, classes=()):
    """With `classes`, it takes only those."""
    # pynetdicom installs a program of the same name.
    others = os.pathsep.join(p for p in os.get_exec_path() if not Path(p, "dciodvfy").exists())
    program = shutil.which("storescp", path=others) or pytest.skip("needs DCMTK")
    with tempfile.TemporaryDirectory() as folder:
        if classes:
            Path(folder, "profile").write_text(_profile(classes))
            options = (*options, "--config-file", Path(folder, "profile"), "Only")
        with subprocess.Popen([program, "-q", *options, "-od", inbox, str(port)]) as server:
            try:
                _await_listener(port)
                yield server
            finally:
                server.kill()


def _profile(classes):
    contexts = "\n".join(
        f"PresentationContext{n} = {kind}\\Plain"
        for n, kind in enumerate(["VerificationSOPClass", *classes], 1)
    )
    return (
        "[[TransferSyntaxes]]\n[Plain]\nTransferSyntax1 = LittleEndianExplicit\n"
        f"[[PresentationContexts]]\n[Classes]\n{contexts}\n"
        "[[Profiles]]\n[Only]\nPresentationContexts = Classes\n"
    )


def _await_listener(port):
    for _ in range(1000):
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                return
        time.sleep(0.01)
    pytest.fail("storescp did not start")
