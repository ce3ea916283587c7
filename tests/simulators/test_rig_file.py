import pytest

from ringscan_acquisition.rig_file import load_rig
from ringscan_simulators.errors import BenchError
from ringscan_simulators.rig_file import write_rig_file
from tests.simulators.desk import Desk


@pytest.mark.parametrize("before", ["", "simulated = true", "\ufeffsimulated = true\r\n"])
def test_it_replaces_only_an_empty_or_simulated_file_with_one_that_loads(tmp_path, before):
    path = tmp_path / "rig.toml"
    path.write_text(before, encoding="utf-8")
    write_rig_file(path, Desk(units=2).virtual.rig_document())
    rig = load_rig(path)
    assert (rig.simulated, rig.ring.elements, len(rig.digitisers)) == (True, 16, 2)
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("before", [b"simulated = false", b"not TOML", b"\xff\xfe"])
def test_any_other_file_is_left_alone(tmp_path, desk, before):
    path = tmp_path / "rig.toml"
    path.write_bytes(before)
    with pytest.raises(BenchError, match="left alone"):
        write_rig_file(path, desk.virtual.rig_document())
    assert path.read_bytes() == before
