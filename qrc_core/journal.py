"""An executor that writes each finished batch to disk, so that killed work can go on."""

import hashlib
import json
import sqlite3
import threading
from collections.abc import Callable, Mapping
from concurrent.futures import Executor, Future
from contextlib import suppress
from pathlib import Path
from typing import Any

from qrc_core.sweep import Batch, Results

JOURNAL_VERSION = 1
_APPLICATION_ID = int.from_bytes(b"qrcj")


class Journal(Executor):
    """Answers a batch from the file at ``path`` if it can, and otherwise from ``executor``.

    The file is an SQLite database, so a kill loses only the batches that were running. It is
    locked while open. It is not touched before the first batch, by which time the analysis has
    checked its arguments: a mistyped command neither leaves a journal nor discards one.

    Args:
        settings: plain values that define the analyses in full. A journal with others is refused.
        overwrite: discard such a journal instead.
    """

    def __init__(
        self, path: Path, settings: Mapping[str, Any], executor: Executor, overwrite: bool = False
    ) -> None:
        self.path, self._executor, self._overwrite = path, executor, overwrite
        self._settings = json.loads(json.dumps(settings))
        self._lock = threading.Lock()
        self._database: sqlite3.Connection | None = None
        self.reused = 0

    def _open(self) -> None:
        self._database = sqlite3.connect(
            self.path, timeout=0.2, isolation_level=None, check_same_thread=False
        )
        try:
            self._claim(self._database.execute)
        except BaseException:
            self.shutdown()
            raise

    def _claim(self, execute: Callable[..., sqlite3.Cursor]) -> None:
        execute("PRAGMA locking_mode = EXCLUSIVE")
        execute("BEGIN EXCLUSIVE")
        if not execute("SELECT 1 FROM sqlite_master").fetchall():
            execute(f"PRAGMA application_id = {_APPLICATION_ID}")
            execute(f"PRAGMA user_version = {JOURNAL_VERSION}")
            execute("CREATE TABLE settings (json TEXT)")
            execute("CREATE TABLE batches (key BLOB PRIMARY KEY, results TEXT)")
        if execute("PRAGMA application_id").fetchone()[0] != _APPLICATION_ID:
            raise ValueError(f"{self.path} is in the way, and is not a qrc journal.")
        if execute("PRAGMA user_version").fetchone()[0] > JOURNAL_VERSION:
            raise ValueError(f"{self.path} comes from a newer qrc-explorer. Upgrade to resume it.")
        if execute("SELECT 1 FROM batches LIMIT 1").fetchall():
            before, now = (
                json.loads(execute("SELECT * FROM settings").fetchone()[0]),
                self._settings,
            )
            if changed := [name for name in before | now if before.get(name) != now.get(name)]:
                if not self._overwrite:
                    raise ValueError(
                        f"{self.path} holds unfinished work with other settings "
                        f"({', '.join(changed)}). Repeat its command to finish it, choose "
                        "another name, or pass --overwrite to discard it."
                    )
                execute("DELETE FROM batches")
        execute("DELETE FROM settings")
        execute("INSERT INTO settings VALUES (?)", [json.dumps(self._settings)])
        execute("COMMIT")
        execute("PRAGMA journal_mode = WAL")  # with the next line, no wait for the disk a batch
        execute("PRAGMA synchronous = NORMAL")

    def _query(self, statement: str, *values: Any) -> list[Any]:
        try:
            if self._database is None:
                self._open()
            with self._lock:
                return self._database.execute(statement, values).fetchall()  # type: ignore[union-attr]
        except sqlite3.Error as error:
            if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_BUSY:
                raise OSError(f"Another process is working on {self.path}.") from error
            raise OSError(f"Cannot use {self.path} as a journal: {error}.") from error

    def submit(self, run: Callable[[Batch], Results], batch: Batch, /) -> Future[Results]:  # type: ignore[override]
        identity = (type(batch.analysis).__name__, batch.reservoirs, batch.realization)
        key = hashlib.sha256(repr(identity).encode()).digest()
        recorded: Future[Results] = Future()
        if rows := self._query("SELECT results FROM batches WHERE key = ?", key):
            self.reused += 1
            recorded.set_result(json.loads(rows[0][0]))
            return recorded

        def record(finished: Future[Results]) -> None:
            if not recorded.set_running_or_notify_cancel():
                return
            try:
                if finished.cancelled():
                    raise ConnectionError("The executor dropped its work. Run again to resume.")
                text = json.dumps(finished.result(), default=lambda array: array.tolist())
                self._query("INSERT OR REPLACE INTO batches VALUES (?, ?)", key, text)
                recorded.set_result(finished.result())
            except BaseException as error:
                recorded.set_exception(error)

        running = self._executor.submit(run, batch)
        recorded.add_done_callback(lambda future: future.cancelled() and running.cancel())
        running.add_done_callback(record)
        return recorded

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        """Close the file and keep it. The wrapped executor stays its owner's."""
        with self._lock:
            if self._database is not None:
                self._database.close()

    def discard(self) -> None:
        """Delete the file, once the result is safe elsewhere."""
        self.shutdown()
        self.path.unlink(missing_ok=True)

    def discard_leftover(self) -> None:
        """Delete what a kill just after the result was saved left, but no other work."""
        with suppress(ValueError, OSError):
            if self.path.exists():
                self._query("SELECT 1")
                self.discard()
