"""A running `mockyard serve`, driven as a user would drive it."""

import json
import secrets
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from enum import StrEnum
from pathlib import Path
from typing import Any, Self

from . import processes, redis, wrk
from .client import Client, Reply, Request, Session
from .measure import require
from .settings import Settings


class Store(StrEnum):
    REDIS = "PostgreSQL and Redis"
    EMBEDDED = "embedded"


def command(settings: Settings, *arguments: str | Path, env: Mapping[str, str] | None = None) -> Any:
    return json.loads(processes.output([settings.bin_dir / "mockyard", *arguments, "--json"], env))


@dataclass(frozen=True)
class Service:
    settings: Settings
    store: Store
    data_dir: Path
    pid: int
    client: Client

    @property
    def variables(self) -> dict[str, str]:
        """What points the command line at this service."""
        return {"MOCKYARD_URL": f"http://{processes.HOST}:{self.client.port}", "MOCKYARD_TOKEN": self.settings.token}

    def command(self, *arguments: str | Path) -> Any:
        return command(self.settings, *arguments, env=self.variables)

    def in_new_workspace(self, *quotas: str) -> Self:
        """On PostgreSQL. Unlike the first workspace, a new one has every quota."""
        # The port opens before the first workspace is made, and this one must not take its place.
        self.as_owner(Session("/api/v1"), Request("GET", "/workspace"))
        name, store = f"bench-{secrets.token_hex(4)}", ["--database-url", self.settings.database_url]
        token = self.command("workspace", "create", name, *store)["token"]
        self.command("workspace", "quota", name, *quotas, *store)
        return replace(self, settings=replace(self.settings, token=token), client=Client(self.client.port))

    def deploy(self, folder: Path, *options: str) -> str:
        return str(self.command("deploy", "--dir", folder, *options)["env_id"])

    def as_owner(self, session: Session, request: Request) -> Reply:
        return self.client.send(Session(session.path, self.settings.token), request)

    def opening(self, env_id: str) -> Reply:
        return self.as_owner(Session(f"/mock/{env_id}"), Request("POST", "/sessions", {}))

    def open(self, env_id: str) -> Session:
        return Session.opened(self.opening(env_id).body)

    def discard(self, sessions: Sequence[Session]) -> None:
        for session in sessions:
            self.as_owner(session, Request("DELETE", ""))
        if self.store is Store.REDIS:
            redis.flush(self.settings.redis_url)

    def audit(self, sessions: Sequence[Session], completed: int, write_tool: str) -> None:
        """A tool's error is a 200, which wrk counts as a success. The journals tell."""
        journalled = sum(self.as_owner(session, Request("GET", "")).body["seq"] for session in sessions)
        is_whole = completed <= journalled <= completed + wrk.CONNECTIONS
        require(is_whole, f"wrk completed {completed} calls, and the journals hold {journalled}")
        for session in sessions[::16]:
            for entry in self.as_owner(session, Request("GET", "/journal")).body["entries"]:
                require("error" not in entry, f"a call failed under load: {entry}")
                require(("writes" in entry) == (entry["tool"] == write_tool), f"unexpected writes, or none: {entry}")

    def stored_bytes(self) -> int:
        """The size of whatever holds the sessions."""
        if self.store is Store.REDIS:
            return int(redis.info(self.settings.redis_url)["used_memory"])
        # Unlike the files' sizes, the page count does not depend on when the write-ahead log was last emptied.
        (wal,) = self.data_dir.glob("*-wal")
        with closing(sqlite3.connect(f"{wal.as_uri().removesuffix('-wal')}?mode=ro", uri=True)) as database:
            query = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
            return int(database.execute(query).fetchone()[0])


@contextmanager
def serve(
    settings: Settings, store: Store, data_dir: Path | None = None, variables: Mapping[str, str] | None = None
) -> Iterator[Service]:
    port, data_dir = processes.free_port(), data_dir or settings.new_folder()
    env = {"MOCKYARD_BOOTSTRAP_TOKEN": settings.token, **(variables or {})}
    if store is Store.REDIS:
        env |= {"MOCKYARD_DATABASE_URL": settings.database_url, "MOCKYARD_REDIS_URL": settings.redis_url}
    options: processes.Command = ["--listen", f"{processes.HOST}:{port}", "--data-dir", data_dir]
    with processes.server([settings.bin_dir / "mockyard", "serve", *options], port, env) as pid:
        yield Service(settings, store, data_dir, pid, Client(port))
