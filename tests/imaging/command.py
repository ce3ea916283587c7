import json

import pytest

from ringscan.cli import main

COARSE = ("--pixel-mm", 1.6, "--tissue-speed-m-s", 1470)


def run(capsys, *arguments):
    """The exit status, standard output (parsed, with --json) and standard error."""
    with pytest.raises(SystemExit) as ended:
        main([str(argument) for argument in arguments])
    out, err = capsys.readouterr()
    return ended.value.code, json.loads(out) if "--json" in arguments else out, err
