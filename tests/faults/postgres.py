"""A PostgreSQL server of the test's own."""

import os
import shutil
import signal
import subprocess
from pathlib import Path

from .processes import HOST, PATIENCE, Process

# It refuses to run as root.
ACCOUNT = {"user": "postgres", "group": "postgres", "extra_groups": []} if os.geteuid() == 0 else {}


class Postgres(Process):
    def __init__(self, folder: Path):
        super().__init__(folder)
        self.programs = max(Path("/usr/lib/postgresql").glob("*/bin"), key=lambda path: float(path.parent.name))
        if ACCOUNT:
            shutil.chown(folder, ACCOUNT["user"])
        options = ["--username", "mockyard", "--auth", "trust", "--encoding", "UTF8", "--locale", "C", "--no-sync"]
        self.spawn([self.programs / "initdb", "--pgdata", "data", *options], **ACCOUNT)
        assert self.process.wait(PATIENCE) == 0, self.log

    def start(self) -> None:
        # Only its processes crash here, never the machine, so fsync would add nothing but time.
        options = ["-h", HOST, "-p", str(self.port), "-k", "", "-c", "fsync=off"]
        self.spawn([self.programs / "postgres", "-D", "data", *options], **ACCOUNT)
        self.wait_until_up(lambda: self._run("SELECT 1").returncode == 0)

    def kill(self) -> None:
        """An immediate stop: no checkpoint, so the next start is a crash recovery."""
        if self.is_running:
            self.thaw()
            self.process.send_signal(signal.SIGQUIT)
            self.process.wait(PATIENCE)

    def empty_database(self) -> str:
        """Its URL. It takes the last one's place, as a heap of old ones is slow to delete."""
        self._run("DROP DATABASE IF EXISTS test WITH (FORCE)").check_returncode()
        self._run("CREATE DATABASE test").check_returncode()
        return self._url("test")

    def _url(self, database: str) -> str:
        return f"postgres://mockyard@{HOST}:{self.port}/{database}"

    def _run(self, statement: str) -> subprocess.CompletedProcess:
        command = [self.programs / "psql", "-Xqc", statement, self._url("postgres")]
        return subprocess.run(command, capture_output=True, timeout=PATIENCE)
