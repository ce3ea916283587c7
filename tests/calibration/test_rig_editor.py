import codecs
import re
from datetime import date

import pytest

from ringscan.calibrations.rig_editor import RigEditor
from ringscan_acquisition.rig_file import RigFileError, load_rig

VALUES = {
    ("ring", "diameter_mm"): 220.6,
    ("ring", "geometry_calibrated_on"): date(2030, 1, 2),
    ("sampling", "time_offset_us"): -1.25,
    ("lasers", 1, "calibration", "pickoff_factor"): 812.5,
    ("digitisers", 3, "elements"): list(range(63, 47, -1)),
}


def inline_calibrations(text):
    def inline(found):
        pairs = [line.partition("#")[0].strip() for line in found[2].splitlines()]
        return f"calibration = {{ {', '.join(pairs)} }}\n{found[1]}"

    keys = r"(?:\w.*\n)+"
    text, count = re.subn(
        rf"(\[lasers.meter]\n{keys})\n*\[lasers.calibration]\n({keys})", inline, text
    )
    assert count == 2
    return text


AS_SAVED = {
    "plain": str.encode,
    "Notepad": lambda text: codecs.BOM_UTF8 + text.replace("\n", "\r\n").encode(),
    "capitals": lambda text: text.replace("[ring]", "[Ring]").replace("\ndiam", "\nDiam").encode(),
    "no-break spaces": lambda text: text.replace(" = ", "\xa0= ").encode(),
    "no last line end": lambda text: text.rstrip().encode(),
    "no sampling table": lambda text: re.sub(r"\[sampling\]\n(\w.*\n)+", "", text).encode(),
    "inline tables": lambda text: inline_calibrations(text).encode(),
}


@pytest.mark.parametrize("saved_as", AS_SAVED)
def test_only_the_values_change_however_the_file_was_saved(rig_file, saved_as):
    rig_file.write_bytes(AS_SAVED[saved_as](rig_file.read_text() + "# Mesuré à 35 °C\n"))
    editor = RigEditor(rig_file)
    expected = editor.rig.model_dump()
    for (*tables, last), value in VALUES.items():
        table = expected
        for part in tables:
            table = table[part]
        table[last] = value
    editor.save(VALUES)

    assert load_rig(rig_file).model_dump() == expected
    content = rig_file.read_bytes()
    assert "# Mesuré à 35 °C".encode() in content
    notepad = saved_as == "Notepad"
    assert content.startswith(codecs.BOM_UTF8) == notepad
    assert content.count(b"\r\n") == notepad * content.count(b"\n")
    assert list(rig_file.parent.iterdir()) == [rig_file]


def test_a_link_stays_a_link_and_the_mode_stays(rig_file):
    rig_file.chmod(0o640)
    link = rig_file.with_name("link.toml")
    link.symlink_to(rig_file)
    RigEditor(link).save(VALUES)
    assert link.is_symlink()
    assert load_rig(rig_file).ring.diameter_mm == 220.6
    assert rig_file.stat().st_mode & 0o777 == 0o640


def test_a_file_that_would_not_load_never_replaces_the_old_one(rig_file):
    editor = RigEditor(rig_file)
    with pytest.raises(RigFileError, match=r"(?s)left as it was.*time_offset_us"):
        editor.save({("sampling", "time_offset_us"): 1000.0})
    assert rig_file.read_bytes() == editor.original
    assert list(rig_file.parent.iterdir()) == [rig_file]


def test_an_edit_made_meanwhile_is_not_lost(rig_file):
    editor = RigEditor(rig_file)
    rig_file.write_bytes(editor.original + b"# New diffuser\n")
    with pytest.raises(RigFileError, match="someone has changed it"):
        editor.save(VALUES)
    assert rig_file.read_bytes().endswith(b"# New diffuser\n")
