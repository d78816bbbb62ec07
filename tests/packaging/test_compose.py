"""The Compose file as Compose reads it. No container runs."""

import json
import os
import shutil
import subprocess
from urllib.parse import urlsplit

import pytest
from newcomer.guide import Guide
from newcomer.support import Terminal
from packaging_tools import ROOT, compose_config, free_port, listens, running, tool

SECRETS = {"POSTGRES_PASSWORD": "first", "REDIS_PASSWORD": "second", "MOCKYARD_BOOTSTRAP_TOKEN": "third"}


@pytest.fixture(scope="module")
def services():
    done = compose_config(SECRETS)
    assert (done.returncode, done.stderr) == (0, "")
    return json.loads(done.stdout)["services"]


@pytest.mark.parametrize("missing", SECRETS)
def test_no_secret_has_a_default(missing):
    done = compose_config({name: value for name, value in SECRETS.items() if name != missing})
    assert done.returncode != 0
    assert missing in done.stderr


def test_the_guide_makes_the_secrets_where_compose_reads_them(tmp_path):
    shutil.copytree(ROOT / "docker", tmp_path / "docker", ignore=shutil.ignore_patterns(".env"))
    up = {"docker compose up --build --wait": f"{tool('docker-compose')} config --format json"}
    printed = Terminal(tmp_path, {"PATH": os.defpath}).run(Guide("docs/kubernetes.md").block("docker compose", up))

    env = json.loads(printed)["services"]["mockyard"]["environment"]
    passwords = {urlsplit(env[f"MOCKYARD_{store}_URL"]).password for store in ("DATABASE", "REDIS")}
    assert [len(secret) for secret in {*passwords, env["MOCKYARD_BOOTSTRAP_TOKEN"]}] == [48] * 3
    assert (tmp_path / "docker/.env").stat().st_mode & 0o077 == 0


def test_only_the_service_is_published_and_on_loopback(services):
    ports = [(name, port.get("host_ip")) for name, service in services.items() for port in service.get("ports", [])]
    assert ports == [("mockyard", "127.0.0.1")]


def test_the_service_is_given_the_stores_beside_it(services):
    env, postgres = services["mockyard"]["environment"], services["postgres"]["environment"]
    database, redis = urlsplit(env["MOCKYARD_DATABASE_URL"]), urlsplit(env["MOCKYARD_REDIS_URL"])
    assert (database.username, database.password, database.path[1:]) == tuple(
        postgres[f"POSTGRES_{name}"] for name in ("USER", "PASSWORD", "DB")
    )
    assert redis.password == SECRETS["REDIS_PASSWORD"]
    assert {database.hostname, redis.hostname} == services["mockyard"]["depends_on"].keys()
    build = services["mockyard"]["build"]
    assert build["context"] == str(ROOT)
    assert (ROOT / build["dockerfile"]).is_file()


def test_redis_starts_durable_with_these_arguments(services, tmp_path):
    (program, *arguments), port = services["redis"]["command"], free_port()

    def ask(*words, env=services["redis"]["environment"]):
        command = [tool("redis-cli"), "-h", "127.0.0.1", "-p", str(port), *words]
        return subprocess.run(command, env=env, capture_output=True, text=True).stdout.split()

    with running(
        [tool(program), *arguments, "--bind", "127.0.0.1", "--port", str(port)], tmp_path, lambda: listens(port)
    ):
        for name, value in ("appendonly", "yes"), ("appendfsync", "always"), ("maxmemory-policy", "noeviction"):
            assert ask("config", "get", name) == [name, value]
        assert ask("ping", env={})[0] == "NOAUTH"
