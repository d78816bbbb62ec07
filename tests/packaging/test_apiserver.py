"""The chart against a real kube-apiserver and etcd. There is no node, so no pod runs."""

import secrets
import ssl
import subprocess
from types import SimpleNamespace

import httpx2
import pytest
import yaml
from packaging_tools import (
    CHART,
    TIMEOUT,
    answers,
    free_port,
    helm,
    listens,
    make_certificates,
    pod_of,
    render,
    running,
    the,
    tool,
)

# Stands in for the Prometheus Operator's definition, and checks nothing but the metadata.
SERVICE_MONITORS = yaml.safe_load("""
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: servicemonitors.monitoring.coreos.com}
spec:
  group: monitoring.coreos.com
  names: {kind: ServiceMonitor, plural: servicemonitors}
  scope: Namespaced
  versions:
    - name: v1
      served: true
      storage: true
      schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
""")


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    folder, token = tmp_path_factory.mktemp("cluster"), secrets.token_hex(16)
    make_certificates(folder)
    subprocess.run(["openssl", "genrsa", "-out", "accounts.key"], cwd=folder, check=True, capture_output=True)
    (folder / "tokens.csv").write_text(f"{token},test,test,system:masters\n")
    etcd_port, port = free_port(), free_port()
    store, url = f"http://127.0.0.1:{etcd_port}", f"https://127.0.0.1:{port}"
    peer = f"http://127.0.0.1:{free_port()}"
    etcd = f"""--data-dir=etcd --listen-client-urls={store} --advertise-client-urls={store}
        --listen-peer-urls={peer} --initial-advertise-peer-urls={peer} --initial-cluster=default={peer}"""
    # No controller makes the default service account here, so its admission plugin is off.
    apiserver = f"""--etcd-servers={store} --bind-address=127.0.0.1 --advertise-address=127.0.0.1 --secure-port={port}
        --endpoint-reconciler-type=none --tls-cert-file=tls.crt --tls-private-key-file=tls.key
        --token-auth-file=tokens.csv --authorization-mode=RBAC --service-cluster-ip-range=10.0.0.0/24
        --service-account-issuer={url} --service-account-key-file=accounts.key
        --service-account-signing-key-file=accounts.key --disable-admission-plugins=ServiceAccount"""
    with (
        httpx2.Client(
            base_url=url,
            headers={"Authorization": f"Bearer {token}"},
            verify=ssl.create_default_context(cafile=folder / "ca.crt"),
            timeout=TIMEOUT,
            trust_env=False,
        ) as http,
        running([tool("etcd"), *etcd.split()], folder, lambda: listens(etcd_port)),
        running([tool("kube-apiserver"), *apiserver.split()], folder, lambda: answers(http, "/readyz")),
    ):
        http.post("/apis/apiextensions.k8s.io/v1/customresourcedefinitions", json=SERVICE_MONITORS).raise_for_status()
        flags = [f"--kube-apiserver={url}", f"--kube-token={token}", f"--kube-ca-file={folder}/ca.crt"]
        yield SimpleNamespace(http=http, helm_flags=flags)


@pytest.fixture
def namespace(cluster):
    name = f"test-{secrets.token_hex(4)}"
    labels = {f"pod-security.kubernetes.io/{mode}": "restricted" for mode in ("enforce", "warn")}
    cluster.http.post("/api/v1/namespaces", json={"metadata": {"name": name, "labels": labels}}).raise_for_status()
    return name


def create(cluster, namespace, manifest):
    group = "api/v1" if manifest["apiVersion"] == "v1" else f"apis/{manifest['apiVersion']}"
    plural = {"Ingress": "ingresses", "NetworkPolicy": "networkpolicies"}.get(manifest["kind"])
    path = f"/{group}/namespaces/{namespace}/{plural or manifest['kind'].lower() + 's'}"
    return cluster.http.post(path, params={"fieldValidation": "Strict"}, json=manifest)


def bare_pod(manifests):
    template = pod_of(manifests)
    return {**template, "apiVersion": "v1", "kind": "Pod", "metadata": {**template["metadata"], "name": "mockyard"}}


ALWAYS = {"Deployment", "Service", "PodDisruptionBudget", "NetworkPolicy"}


@pytest.mark.parametrize(
    ("values", "release", "kinds"),
    [
        ("minimal", "mockyard", ALWAYS),
        (
            "everything",
            "the-longest-name".ljust(53, "e"),
            ALWAYS | {"HorizontalPodAutoscaler", "Ingress", "ServiceMonitor"},
        ),
    ],
    ids=["minimal", "everything"],
)
def test_every_object_and_the_pod_are_accepted(cluster, namespace, values, release, kinds):
    manifests = render(values, release=release)
    assert {manifest["kind"] for manifest in manifests} == kinds
    for manifest in [*manifests, bare_pod(manifests)]:
        reply = create(cluster, namespace, manifest)
        assert reply.status_code == 201, reply.text
        assert "warning" not in reply.headers, reply.headers["warning"]


def test_a_pod_that_is_not_restricted_is_refused(cluster, namespace):
    pod = bare_pod(render("minimal", {"securityContext": {"allowPrivilegeEscalation": True}}))
    reply = create(cluster, namespace, pod)
    assert reply.status_code == 403
    assert "violates PodSecurity" in reply.text


def test_an_unknown_field_is_refused(cluster, namespace):
    deployment = the("Deployment", render("minimal", {"securityContext": {"readOnlyRoot": True}}))
    reply = create(cluster, namespace, deployment)
    assert reply.status_code == 400
    assert "unknown field" in reply.text


def test_install_and_upgrade(cluster, namespace):
    for command, values, note in (
        ("install", "minimal", "port-forward service/mockyard 7700:80"),
        ("upgrade", "everything", "MOCKYARD_URL=https://mockyard.example.com"),
    ):
        done = helm(command, "mockyard", CHART, "--namespace", namespace, *cluster.helm_flags, values=values)
        assert done.returncode == 0, done.stderr
        assert note in done.stdout
    deployment = cluster.http.get(f"/apis/apps/v1/namespaces/{namespace}/deployments/mockyard").json()
    assert deployment["spec"]["template"]["spec"]["containers"][0]["image"] == "mockyard:1.2"
