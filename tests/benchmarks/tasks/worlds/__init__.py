"""Live services on loopback, filled with seeded data. Each module's `live(home)` yields a `World`."""

import sqlite3
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path


@dataclass
class World:
    document: Path
    upstream: str
    tables: Callable[[], dict[str, list[tuple]]]
    """The data now, read with no bridge. A key is a table with its columns, such as `pods(name, node)`."""
    authorization: str | None = None
    certificate: Path | None = None
    reads: list[str] = field(default_factory=list)
    """The POST routes that only read, as `gqlmcp readiness` suggests them."""

    def snapshot(self):
        database = sqlite3.connect(":memory:", check_same_thread=False)
        for table, rows in self.tables().items():
            database.execute(f"create table {table}")
            marks = ",".join("?" * (table.count(",") + 1))
            database.executemany(f"insert into {table.partition('(')[0]} values ({marks})", rows)
        return database


def saved(response, home):
    (path := home / "document.json").write_bytes(response.raise_for_status().content)
    return path
