"""The file that a review is kept in. Rows are only ever added to it."""

import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from itertools import chain
from pathlib import Path
from threading import RLock

import polars as pl

from termkin.errors import InputError, TermkinError
from termkin.parallel import slices
from termkin.storage import atomic_write

FORMAT = 1
"""Users keep these files. Any change to the schema needs a new number, and a way to open the old ones."""

_APPLICATION = int.from_bytes(b"tkrv")
_SECONDS_TO_WAIT = 30  # For another process's write.
_ROWS_AT_ONCE = 64  # Older releases of SQLite bind at most 999 values.
_TYPES = {"INTEGER": pl.Int64(), "REAL": pl.Float64(), "TEXT": pl.String(), "BLOB": pl.Binary()}
_SCHEMA = f"""
PRAGMA application_id = {_APPLICATION};
PRAGMA user_version = {FORMAT};
CREATE TABLE source (
    name TEXT NOT NULL, digest TEXT NOT NULL, sheet TEXT, text_column TEXT NOT NULL, code_column TEXT,
    own_columns BLOB NOT NULL -- The user's table, as Parquet.
);
CREATE TABLE ontologies (
    side TEXT NOT NULL, -- subject or target
    name TEXT NOT NULL, release TEXT NOT NULL, iri TEXT
);
CREATE TABLE items ( -- What is decided on, numbered from 0, with the file's own verdict.
    item INTEGER PRIMARY KEY, text TEXT NOT NULL, status TEXT NOT NULL, reason TEXT NOT NULL,
    subject_id TEXT, subject_iri TEXT, subject_ontology TEXT, target_ontology TEXT
);
CREATE TABLE rows (row INTEGER PRIMARY KEY, item INTEGER NOT NULL REFERENCES items);
CREATE TABLE candidates (
    item INTEGER NOT NULL REFERENCES items,
    origin TEXT NOT NULL, -- answer and candidate are the file's; search was found since.
    id TEXT NOT NULL, label TEXT, relation TEXT, confidence REAL, score REAL,
    matched_name TEXT, matched_scope TEXT, span_start INTEGER, span_end INTEGER,
    differences TEXT, ancestor TEXT
);
CREATE TABLE actions (
    action INTEGER PRIMARY KEY, kind TEXT NOT NULL, reviewer TEXT NOT NULL, date TEXT NOT NULL,
    releases TEXT NOT NULL,
    target INTEGER REFERENCES actions -- What an undo or a redo is of.
);
CREATE TABLE decisions ( -- All that holds for an item after an action. The latest that is not undone stands.
    action INTEGER NOT NULL REFERENCES actions, item INTEGER NOT NULL REFERENCES items,
    role TEXT NOT NULL, -- term, none, rejected, comment, or open if there is nothing else.
    id TEXT, label TEXT, relation TEXT, comment TEXT, reviewer TEXT, date TEXT
);
"""


def is_database(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(16) == b"SQLite format 3\0"


def create(path: Path, tables: Mapping[str, pl.DataFrame]) -> None:
    with atomic_write(path) as draft, _explained(path), closing(sqlite3.connect(draft)) as connection:
        connection.executescript(_SCHEMA)
        for name, frame in tables.items():
            _insert(connection, name, frame)
        connection.commit()


class Database:
    """Threads and processes may share it."""

    def __init__(self, path: Path) -> None:
        self.path, self._lock = path, RLock()
        with _explained(path):
            self._connection = sqlite3.connect(
                path, timeout=_SECONDS_TO_WAIT, isolation_level=None, check_same_thread=False
            )
            application, format = (
                self._connection.execute(f"PRAGMA {name}").fetchone()[0]
                for name in ("application_id", "user_version")
            )
            # A write-ahead log is quicker, but then a copy of this one file could lack the last decisions.
            self._connection.execute("PRAGMA synchronous = EXTRA")
        if application != _APPLICATION:
            self.close()
            raise InputError(f"{path}: this is a database, but not a termkin review")
        if format > FORMAT:
            self.close()
            raise InputError(
                f"{path}: this review has format {format}, and this termkin reads up to {FORMAT}; upgrade it"
            )

    def close(self) -> None:
        with self._lock:
            self._connection.close()

    @contextmanager
    def transaction(self, *, write: bool) -> Iterator[None]:
        """What is written within is on disk, all of it or none, when the block ends."""
        with self._lock, _explained(self.path), self._connection:
            self._connection.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            yield

    def read(self, table: str, *, after: int | None = None) -> pl.DataFrame:
        """Within a transaction: a table in the order written, or what actions `after` that one added."""
        columns = self._connection.execute(f"PRAGMA table_info({table})")
        schema = {name: _TYPES[kind] for _, name, kind, *_ in columns}
        later = "" if after is None else f"WHERE action > {after:d}"
        rows = self._connection.execute(f"SELECT * FROM {table} {later} ORDER BY rowid").fetchall()
        return pl.DataFrame(rows, schema, orient="row")

    def insert(self, table: str, frame: pl.DataFrame) -> None:
        """Within a transaction."""
        _insert(self._connection, table, frame)


def _insert(connection: sqlite3.Connection, table: str, frame: pl.DataFrame) -> None:
    """Most of the time goes into binding values, so one that all rows share is bound once for many."""
    if frame.is_empty():
        return
    shared = {cells.name: cells[0] for cells in frame[:, 1:] if cells.eq_missing(cells[:1]).all()}
    varying = frame.drop(list(shared))
    values = list(chain.from_iterable(zip(*(cells.to_list() for cells in varying), strict=True)))
    start = f"INSERT INTO {table} ({', '.join([*shared, *varying.columns])}) SELECT {'?, ' * len(shared)} *"
    for part in slices(len(values), _ROWS_AT_ONCE * varying.width):
        rows = [f"({', '.join('?' * varying.width)})"] * ((part.stop - part.start) // varying.width)
        connection.execute(f"{start} FROM (VALUES {', '.join(rows)})", [*shared.values(), *values[part]])


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.Error as error:
        raise TermkinError(f"{path}: {error}") from error
