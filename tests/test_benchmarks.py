"""The benchmarks borrow the tests' helpers, and nothing else would notice that one has moved."""

import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]
NEED_A_PEER = {"formats_peer", "oxygenation_breasts", "texture_peer", "writer"}


def test_every_benchmark_finds_what_it_imports():
    names = {path.stem for path in (ROOT / "benchmarks").glob("*.py")} - NEED_A_PEER
    imports = "; ".join(f"import benchmarks.{name}" for name in sorted(names))
    # In a process of its own, because some limit the numerical libraries' threads.
    ran = subprocess.run([sys.executable, "-c", imports], cwd=ROOT, capture_output=True, text=True)
    assert "growth" in names
    assert ran.returncode == 0, ran.stderr
