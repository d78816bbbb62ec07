"""Servers that last for one test."""

import itertools
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import pytest

from .certificates import Authority
from .postgres import Postgres
from .redis import Redis
from .replica import Replica


@pytest.fixture(scope="package")
def postgres_server() -> Iterator[Postgres]:
    # Not under pytest's folder, which PostgreSQL's account may not enter.
    with tempfile.TemporaryDirectory(prefix="mockyard-faults.") as folder:
        server = Postgres(Path(folder))
        yield server
        server.kill()


@pytest.fixture
def postgres(postgres_server) -> Postgres:
    if postgres_server.is_running:
        postgres_server.thaw()
    else:
        postgres_server.start()
    return postgres_server


@pytest.fixture
def start_redis(request, tmp_path) -> Callable[..., Redis]:
    numbers = itertools.count()

    def start(*arguments, **options) -> Redis:
        server = Redis(tmp_path / f"redis-{next(numbers)}", *arguments, **options)
        request.addfinalizer(server.kill)
        server.start()
        return server

    return start


@pytest.fixture
def new_replica(request, tmp_path, postgres) -> Callable[..., Replica]:
    """Makes replicas, not yet started, that share an empty database."""
    numbers, database = itertools.count(), postgres.empty_database()

    def new(redis_url: str, **variables: str) -> Replica:
        stores = {"MOCKYARD_DATABASE_URL": database, "MOCKYARD_REDIS_URL": redis_url}
        replica = Replica(tmp_path / f"replica-{next(numbers)}", stores | variables)
        request.addfinalizer(replica.kill)
        return replica

    return new


@pytest.fixture
def start_replicas(new_replica) -> Callable[..., list[Replica]]:
    def start(count: int, redis_url: str, **variables: str) -> list[Replica]:
        replicas = [new_replica(redis_url, **variables) for _ in range(count)]
        # All at once, so that their migrations race.
        for replica in replicas:
            replica.launch()
        for replica in replicas:
            replica.wait_until_ready()
        return replicas

    return start


@pytest.fixture(scope="package")
def authority(tmp_path_factory) -> Authority:
    return Authority(tmp_path_factory.mktemp("authority"))
