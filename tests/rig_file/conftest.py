import pytest

from ringscan_acquisition.rig_file import RigFileError, load_rig


@pytest.fixture
def load(tmp_path):
    def load(content):
        path = tmp_path / "rig.toml"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return load_rig(path)

    return load


@pytest.fixture
def refusal(load):
    def refusal(content):
        with pytest.raises(RigFileError, match=r"rig\.toml") as raised:
            load(content)
        return str(raised.value)

    return refusal
