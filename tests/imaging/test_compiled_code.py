import hashlib
from pathlib import Path

import pytest

from ringscan_imaging.beamform import beams, blocks, elevation, kernel, patch, rays, simd, tile
from ringscan_imaging.focus import chord_kernel

TAKEN_IN = {
    kernel: (beams, blocks, patch, rays, simd, tile),
    elevation: (blocks, simd),
    chord_kernel: (blocks, rays, simd),
}


@pytest.mark.parametrize("module", TAKEN_IN, ids=lambda module: module.__name__)
def test_an_upgrade_cannot_leave_old_machine_code_in_use(module):
    sources = "".join(Path(part.__file__).read_text("utf-8") for part in TAKEN_IN[module])
    digest = hashlib.sha256(sources.encode()).hexdigest()[:8]
    assert digest == module.BUILT_FROM, f'Set BUILT_FROM = "{digest}" in {module.__file__}.'
