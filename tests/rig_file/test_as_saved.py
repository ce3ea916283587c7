import re

import pytest

from ringscan_acquisition.rig_file import MAX_BYTES, RigFileError, load_rig
from tests.rig_file.example import EXAMPLE, edited

SAME = {
    "windows": "\ufeff" + EXAMPLE.replace("\n", "\r\n"),
    "old mac": EXAMPLE.replace("\n", "\r"),
    "empty lines and indents": EXAMPLE.replace("\n", " \n\n\t"),
    "no-break spaces": EXAMPLE.replace(" = ", "\xa0=\xa0"),
    "a title as a note": "# Salle n° 2\n" + EXAMPLE,
    "capitals in keys": re.sub(r"(?m)^[\w\[\].]+", lambda key: key[0].upper(), EXAMPLE),
    "capitals in names": EXAMPLE.replace("quantel", " Quantel").replace("nd_yag", "Nd_YAG"),
    "other spellings of numbers": edited("1600", "1_600.0").replace("= 1000.0", "= 1e3"),
}

REFUSED = {
    "decimal comma": (edited("1.25", "1,25"), r"line \d+.*'peak_to_mean = 1,25'.*decimal point"),
    "thousands": (edited("1600", "1 600"), "'energy_mj = 1 600'.*no thousands mark"),
    "no leading zero": (edited("0.15", ".15"), r"as in 0\.25"),
    "a unit": (edited("1600", "1600 mJ"), "Leave out the unit"),
    "per cent": (edited("0.15", "15%"), "'meter_uncertainty = 15%'"),
    "quoted number": (edited("1600", '"1600"'), "energy_mj: write a number without quotes"),
    "semicolon": (edited("1600", "1600;"), "Leave out the semicolon"),
    "ini note": ("; rate = 20\n" + EXAMPLE, "line 1.*must start with #"),
    "colon": (edited("energy_mj = 1600", "energy_mj: 1600"), "Write key = value"),
    "title": ("Rig in room 2\n" + EXAMPLE, "line 1.*must start with #"),
    "day first": (edited("2027-03-02", "02.03.2027"), "year-month-day"),
    "quoted date": (edited("2027-03-02", '"2027-03-02"'), "expires_on: write a date without"),
    "True": ("simulated = True\n" + EXAMPLE, "lower case"),
    "quoted false": ('simulated = "false"\n' + EXAMPLE, "simulated: write true or false"),
    "curly quotes": (edited('"COM3"', "“COM3”"), "straight quotes"),
    "no quotes": (edited('"COM3"', "COM3"), "Put text in quotes"),
    "backslashes": (edited('"COM3"', r'"\\.\COM13"'), "single quotes"),
    "a key twice": (edited('"COM3"', '"COM3"\naddress = "COM9"'), "COM9.*each key.*once"),
    "a key twice in other case": (edited("warmup_s", "Rate_Hz"), "rate_hz is given twice"),
    "single brackets": (EXAMPLE.replace("[[lasers]]", "[lasers]"), "two brackets"),
    "cut off": (EXAMPLE[:-4], "'channels ='"),
    "empty": ("", "lasers: this key is missing"),
    "utf-16": (EXAMPLE.encode("utf-16"), "Save it as UTF-8"),
    "ansi": (("# 35 °C\n" + EXAMPLE).encode("cp1252"), "Save it as UTF-8"),
    "too large": (EXAMPLE + "#" * MAX_BYTES, "larger than 256 kB"),
    "too deep": ("a = " + "[" * 5000, "nested too deeply"),
}


@pytest.mark.parametrize("name", SAME)
def test_it_loads_as_the_clean_file_does(load, name):
    assert load(SAME[name]) == load(EXAMPLE)


@pytest.mark.parametrize("name", REFUSED)
def test_the_refusal_names_the_cause(refusal, name):
    content, cause = REFUSED[name]
    assert re.search(cause, refusal(content))


@pytest.mark.parametrize("name", ["missing.toml", "."])
def test_a_path_that_is_no_file_is_named(tmp_path, name):
    with pytest.raises(RigFileError, match=re.escape(str(tmp_path / name))):
        load_rig(tmp_path / name)
