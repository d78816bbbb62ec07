"""The real binary, started as the chart's pod would start it."""

import json
import re
import secrets
import subprocess
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import httpx2
import pytest
import yaml
from conftest import empty_database, setting
from newcomer.guide import Guide
from newcomer.support import Terminal
from packaging_tools import (
    ROOT,
    TIMEOUT,
    answers,
    compose_config,
    free_port,
    listens,
    make_certificates,
    pod_of,
    render,
    running,
    the,
    tool,
    wait_until,
)


@pytest.fixture
def http():
    with httpx2.Client(timeout=TIMEOUT, trust_env=False) as client:
        yield client


@pytest.fixture
def database():
    with empty_database() as url:
        yield url


@pytest.fixture
def tls_redis(tmp_path):
    """Takes only clients with a certificate."""
    make_certificates(tmp_path)
    port = free_port()
    options = f"--bind 127.0.0.1 --port 0 --tls-port {port} --tls-cert-file tls.crt --tls-key-file tls.key"
    with running(
        [tool("redis-server"), *options.split(), "--tls-ca-cert-file", "ca.crt"], tmp_path, lambda: listens(port)
    ):
        yield f"rediss://127.0.0.1:{port}"


@pytest.fixture
def receiver():
    """Its URL, and the `x-key` header of each POST."""
    keys = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["content-length"]))
            keys.append(self.headers["x-key"])
            self.send_response(200)
            self.send_header("content-length", "0")
            self.end_headers()

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.05]).start()
        yield f"http://127.0.0.1:{server.server_port}", keys
        server.shutdown()


@contextmanager
def started(pod, held, root, http):
    """Does the kubelet's part, with the Secrets in `held`. Mounts move under `root`, and ports to loopback.

    Yields the process, the URL of each probe and each named port, and the variables.
    """
    (container,) = pod["containers"]
    volumes = {volume["name"]: volume for volume in pod["volumes"]}
    mounts = {mount["mountPath"]: volumes[mount["name"]] for mount in container["volumeMounts"]}
    for path, volume in mounts.items():
        (root / path[1:]).mkdir(parents=True)
        for source in volume.get("projected", {}).get("sources", []):
            for item in source["secret"]["items"]:
                (root / path[1:] / item["path"]).write_text(held[source["secret"]["name"]][item["key"]])

    ports = {f"0.0.0.0:{port['containerPort']}": port["name"] for port in container["ports"]}
    env, urls = {}, {}
    for variable in container["env"]:
        value = variable.get("value")
        if value is None:
            reference = variable["valueFrom"]["secretKeyRef"]
            value = held[reference["name"]][reference["key"]]
        elif variable["name"].endswith("_LISTEN"):
            name, value = ports[value], f"127.0.0.1:{free_port()}"
            urls[name] = f"http://{value}"
        elif value.startswith("/"):
            assert any(Path(value).is_relative_to(path) for path in mounts), f"{value} is on no volume"
            value = f"{root}{value}"
        env[variable["name"]] = value
    for probe in "startupProbe", "livenessProbe", "readinessProbe":
        request = container[probe]["httpGet"]
        urls[probe] = urls[request["port"]] + request["path"]

    command = [Path(setting("MOCKYARD_BIN")).resolve(), *container["args"]]
    with running(command, root, lambda: answers(http, urls["startupProbe"]), env) as process:
        yield process, urls, env


def test_the_binary_knows_every_variable():
    usage = subprocess.run([setting("MOCKYARD_BIN"), "serve", "--help"], capture_output=True, text=True, check=True)
    known = set(re.findall(r"\[env: (\w+)", usage.stdout))
    # Secrets have no option, so the help does not list them.
    for source in (ROOT / "cli/mockyard/src").rglob("*.rs"):
        known.update(re.findall(r'variable\("(\w+)"\)', source.read_text()))

    given = dict.fromkeys(["POSTGRES_PASSWORD", "REDIS_PASSWORD", "MOCKYARD_BOOTSTRAP_TOKEN"], "x")
    for names in (
        [variable["name"] for variable in pod_of(render("everything"))["spec"]["containers"][0]["env"]],
        json.loads(compose_config(given).stdout)["services"]["mockyard"]["environment"],
        re.findall(r"(\w+)=", (ROOT / "docker/Dockerfile").read_text()),
    ):
        ours = {name for name in names if name.startswith("MOCKYARD_")}
        assert ours
        assert ours - known == set()


def test_the_minimal_pod(database, http, tmp_path):
    held = {"stores": {"database-url": database}}
    with started(pod_of(render("minimal"))["spec"], held, tmp_path, http) as (_, urls, _):
        assert answers(http, urls["livenessProbe"])
        assert answers(http, urls["readinessProbe"])
        # As the chart's notes say, the first token is in the log.
        log = tmp_path / f"{Path(setting('MOCKYARD_BIN')).name}.log"
        token = re.search(r"MOCKYARD_TOKEN=(\S+)", log.read_text())[1]
        assert whoami(urls["http"], token).returncode == 0


def test_the_guides_release_starts_with_the_guides_secret(database, http, tmp_path):
    left_out = {
        "docker build": "it needs Docker; tests/packaging/image builds the file with buildah",
        "docker compose": "test_compose.py has it",
        "mockyard backup": "the pod with everything has it",
    }
    with Guide("docs/kubernetes.md", left_out) as guide:
        install, connect = guide.block("helm install", {"postgres://…": database}).split("\n\n")
    # With no cluster, kubectl only notes its arguments, and Helm renders what it would install.
    stand_ins = f"""
        kubectl() {{ echo "$@" > ~/kubectl; }}
        helm() {{ {tool("helm")} template "${{@:2}}"; }}
    """
    terminal = Terminal.at(ROOT, {"HOME": str(tmp_path)})
    manifests = list(filter(None, yaml.safe_load_all(terminal.run(stand_ins + install))))
    created = (tmp_path / "kubectl").read_text()
    secret = dict(re.findall(r"--from-literal ([\w-]+)=(\S+)", created))
    held = {re.match(r"create secret generic (\S+)", created)[1]: secret}

    service = the("Service", manifests)
    forward, invite = connect.splitlines()
    assert f"service/{service['metadata']['name']} 7700:{service['spec']['ports'][0]['port']} " in forward
    assert "http://127.0.0.1:7700" in invite
    with started(pod_of(manifests)["spec"], held, tmp_path / "pod", http) as (_, urls, _):
        client = terminal.export(MOCKYARD_TOKEN=secret["bootstrap-token"])
        assert "/join?key=" in client.run(invite.replace("http://127.0.0.1:7700", urls["http"]))


def whoami(url, token):
    return subprocess.run([setting("MOCKYARD_BIN"), "whoami"], env={"MOCKYARD_URL": url, "MOCKYARD_TOKEN": token})


def test_the_pod_with_everything(database, tls_redis, receiver, http, tmp_path):
    (elsewhere, keys), token = receiver, secrets.token_hex(24)
    held = {
        "stores": {"database-url": database, "redis-url": tls_redis},
        "redis-ca": {"ca.crt": (tmp_path / "ca.crt").read_text()},
        "redis-client": {name: (tmp_path / name).read_text() for name in ("tls.crt", "tls.key")},
        "service": {
            "signing-key": secrets.token_hex(32),
            "first.token": token,
            "oidc-client-secret": secrets.token_hex(16),
            "otlp-headers": "x-key=from-the-secret",
        },
    }
    pod = pod_of(render("everything", {"otlp": {"endpoint": elsewhere}, "oidc": {"issuer": elsewhere}}))["spec"]
    with started(pod, held, tmp_path / "pod", http) as (process, urls, env):
        assert answers(http, urls["readinessProbe"])
        assert whoami(urls["http"], token).returncode == 0
        assert "mockyard_connections_open" in http.get(f"{urls['metrics']}/metrics").text

        # In place of `kubectl exec`, its command runs here with the pod's variables.
        kubectl = 'kubectl() { [[ $1 == exec ]] || return 0; while [[ $1 != -- ]]; do shift; done; "${@:2}"; }\n'
        Terminal.at(tmp_path, {"HOME": str(tmp_path), **env}).run(
            kubectl + Guide("docs/kubernetes.md").block("mockyard backup")
        )
        backup = (tmp_path / "mockyard.backup").stat()
        assert backup.st_size > 0
        assert backup.st_mode & 0o077 == 0

        stopped_at = time.monotonic()
        process.terminate()
        wait_until(lambda: http.get(urls["readinessProbe"]).status_code == 503)
        assert answers(http, urls["livenessProbe"])
        assert process.wait(pod["terminationGracePeriodSeconds"]) == 0
        assert time.monotonic() - stopped_at >= 2, "it did not wait for shutdown.delaySeconds"
    assert set(keys) == {"from-the-secret"}
