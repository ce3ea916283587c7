import sqlite3
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path


@dataclass
class Study:
    data: Path
    vault: Path
    first: Path
    second: Path
    other: Path

    def query(self, statement):
        with closing(sqlite3.connect(self.data / "records.sqlite")) as connection:
            return connection.execute(statement).fetchall()

    def archive(self, *more):
        return "archive", "--data", self.data, "--to", self.vault, *more

    def withdraw(self, subject, *more):
        return "withdraw", subject, "--data", self.data, *more


def contents(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def press_ctrl_c(*_):
    raise KeyboardInterrupt
