"""A pytest plug-in for running the suites on a real device, with a person beside it.

pytest -p ringscan_drivers.contracts.hardware -s -x --address COM3 on_hardware.py
"""

import pytest


class Attendant:
    """Does for a harness what no program can, such as opening an interlock."""

    def __init__(self, address: str) -> None:
        self.address = address

    def do(self, instruction: str) -> None:
        self._ask(f"{instruction} [Enter when done, s to skip this test]", ("",))

    def saw(self, question: str) -> bool:
        return self._ask(f"{question} [y, n, s to skip this test]", ("y", "n")) == "y"

    @staticmethod
    def _ask(prompt: str, answers: tuple[str, ...]) -> str:
        while (answer := _read(prompt)) not in answers:
            if answer == "s":
                pytest.skip("skipped by the attendant")
        return answer


def _read(prompt: str) -> str:
    try:
        return input(f"\n{prompt}\n").strip().lower()
    except EOFError:
        pytest.exit("Nobody is there to answer.", pytest.ExitCode.INTERRUPTED)


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--address", help="Of the real device to run the contract suites on.")


@pytest.fixture(scope="session")
def attendant(pytestconfig: pytest.Config) -> Attendant:
    address = pytestconfig.getoption("address")
    if not address or pytestconfig.getoption("capture") != "no":
        pytest.exit("Give --address, and -s for the questions.", pytest.ExitCode.USAGE_ERROR)
    warning = (
        f"These tests make light and motion with the device at {address}, outside every check of "
        "the service. Empty the bed, block the beam and wear goggles. [type empty to go on]"
    )
    if _read(warning) != "empty":
        pytest.exit("The bed was not declared empty.", pytest.ExitCode.INTERRUPTED)
    return Attendant(address)
