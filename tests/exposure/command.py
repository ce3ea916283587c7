from ringscan.cli import main


def run(capsys, *arguments):
    """Runs `ringscan` in this process. Returns its exit status, output and errors."""
    try:
        main([str(argument) for argument in arguments])
    except SystemExit as end:
        return end.code, *capsys.readouterr()
    raise AssertionError("ringscan returned without an exit status")
