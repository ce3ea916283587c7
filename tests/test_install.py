"""The tests run with every extra installed, which would hide a package that a rig's PC lacks."""

import re
from importlib.metadata import packages_distributions
from pathlib import Path

import grimp
import pytest
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[1]
FOR_TESTS = {"pytest", "greenlet"}
"""Only the contract suites and the virtual clock import these."""


@pytest.mark.parametrize("part", ["drivers", "acquisition", "simulators"])
def test_a_plain_install_has_every_package_that_a_rig_imports(part):
    plain = re.findall(r"^(\S+)==", (ROOT / "requirements/run.txt").read_text(), re.MULTILINE)
    owners = packages_distributions()
    graph = grimp.build_graph(f"ringscan_{part}", include_external_packages=True, cache_dir=None)
    names = {module.partition(".")[0] for module in graph.modules}
    needed = {canonicalize_name(owner) for name in names for owner in owners.get(name, [])}
    assert "numpy" in needed
    assert needed - {"ringscan", *plain, *FOR_TESTS} == set()
