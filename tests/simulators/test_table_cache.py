import numpy as np

from ringscan_simulators import acoustics
from ringscan_simulators.scene import Scene
from ringscan_simulators.settings import BenchSettings, PointTarget

responses = acoustics.responses.__wrapped__
"""As a new process meets it, with nothing in memory."""


def bead_at(x_mm):
    bead = PointTarget(x_mm=x_mm, y_mm=0, z_mm=10)
    return Scene.of(BenchSettings.small(phantom=(bead,), channels_per_unit=1))


def test_a_phantom_is_worked_out_once_and_never_taken_for_another(tmp_path, monkeypatch):
    monkeypatch.setenv("RINGSCAN_BENCH_CACHE", str(tmp_path / "tables"))
    first, moved = responses(bead_at(5)), responses(bead_at(5.5))
    monkeypatch.delattr(acoustics, "sources_of")

    again = responses(bead_at(5))

    assert again.scene == first.scene
    assert np.array_equal(again.tables[755], first.tables[755])
    assert np.array_equal(again.scales[755], first.scales[755])
    assert not np.array_equal(moved.tables[755], first.tables[755])
    assert len(list((tmp_path / "tables").iterdir())) == 2
