"""The tests run with every extra installed, which would hide a package that a rig's PC lacks."""

import ast
import re
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[1]
FOR_TESTS = {"pytest", "greenlet"}
"""Only the contract suites and the virtual clock import these."""


def imported_names(folder):
    for path in folder.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (alias.name.partition(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                yield node.module.partition(".")[0]


@pytest.mark.parametrize("part", ["drivers", "acquisition", "simulators"])
def test_a_plain_install_has_every_package_that_a_rig_imports(part):
    plain = re.findall(r"^(\S+)==", (ROOT / "requirements/run.txt").read_text(), re.MULTILINE)
    owners = packages_distributions()
    names = set(imported_names(ROOT / part / f"ringscan_{part}"))
    needed = {canonicalize_name(owner) for name in names for owner in owners.get(name, [])}
    assert "numpy" in needed
    assert needed - {"ringscan", *plain, *FOR_TESTS} == set()
