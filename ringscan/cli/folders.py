"""Where a command looks when it is given no folder."""

from pathlib import Path

import platformdirs


def default_data_dir(name: str) -> Path:
    return platformdirs.user_data_path("ringscan", appauthor=False) / name
