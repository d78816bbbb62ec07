"""What the chart renders, and what it refuses."""

import pytest
from packaging_tools import CHART, helm, pod_of, render, the


@pytest.mark.parametrize("values", ["minimal", "everything"])
def test_lint(values):
    done = helm("lint", "--strict", CHART, values=values)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize(
    ("changes", "named"),
    [
        ({"replicas": 3}, "replicas"),
        ({"replicaCount": "three"}, "replicaCount"),
        ({"ingress": {"hosts": ["a.example.com"]}}, "hosts"),
        ({"secrets": {"databaseUrl": "postgres://db"}}, "databaseUrl"),
        ({"secrets": {"redisUrl": {"name": "redis://cache"}}}, "redisUrl"),
        ({"resources": {"limits": {"memory": "4G"}}}, "memory"),
        ({"resources": {"limits": {"memory": None}}}, "memory"),
        ({"cachePercent": 90}, "cachePercent"),
        ({"shutdown": {"delaySeconds": "5s"}}, "delaySeconds"),
        ({"podDisruptionBudget": {"maxUnavailable": 0}}, "maxUnavailable"),
        ({"publicUrl": "mockyard.example.com"}, "publicUrl"),
        ({"extraEnv": [{"name": "MOCKYARD_MAX_SESSIONS", "value": 5}]}, "extraEnv"),
    ],
)
def test_the_schema_refuses(changes, named):
    done = helm("template", CHART, values="minimal", changes=changes)
    assert done.returncode != 0
    assert "schema" in done.stderr
    assert named in done.stderr


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"image": {"repository": ""}}, "image.repository is required"),
        ({"secrets": {"databaseUrl": {"name": ""}}}, "external PostgreSQL"),
        ({"secrets": {"redisKey": {"name": ""}}}, "secrets.redisKey go together"),
        ({"secrets": {"redisUrl": {"name": ""}}}, "need secrets.redisUrl.name"),
        ({"oidc": {"clientId": ""}}, "oidc.clientId go together"),
        ({"ingress": {"host": ""}}, "needs ingress.host"),
        ({"autoscaling": {"minReplicas": 9}}, "more than autoscaling.maxReplicas"),
        ({"metrics": {"enabled": False}}, "needs metrics.enabled"),
        ({"networkPolicy": {"metricsFrom": []}}, "needs networkPolicy.metricsFrom"),
        ({"extraEnv": [{"name": "MOCKYARD_CACHE_SIZE", "value": "9GiB"}]}, "extraEnv has MOCKYARD_CACHE_SIZE"),
        ({"extraEnv": [{"name": "MOCKYARD_REDIS_URL", "value": "x"}]}, "extraEnv has MOCKYARD_REDIS_URL"),
    ],
)
def test_values_that_do_not_go_together(changes, message):
    done = helm("template", CHART, values="everything", changes=changes)
    assert done.returncode != 0
    assert message in done.stderr


@pytest.mark.parametrize(
    ("values", "cache", "delay", "timeout", "grace"),
    [("minimal", "1024MiB", "5s", "30s", 45), ("everything", "1200MiB", "2s", "20s", 32)],
)
def test_the_cache_and_the_grace_period_follow_the_values(values, cache, delay, timeout, grace):
    pod = pod_of(render(values))["spec"]
    env = {variable["name"]: variable.get("value") for variable in pod["containers"][0]["env"]}
    assert env["MOCKYARD_CACHE_SIZE"] == cache
    assert (env["MOCKYARD_SHUTDOWN_DELAY"], env["MOCKYARD_SHUTDOWN_TIMEOUT"]) == (delay, timeout)
    assert pod["terminationGracePeriodSeconds"] == grace


def test_the_pod_gets_nothing_that_it_does_not_need():
    pod = pod_of(render("minimal"))["spec"]
    assert pod["automountServiceAccountToken"] is False
    assert pod["enableServiceLinks"] is False
    assert pod["containers"][0]["securityContext"]["readOnlyRootFilesystem"] is True


def test_metrics_are_open_only_to_the_peers_named():
    def rules(manifests):
        policy = the("NetworkPolicy", manifests)["spec"]
        return {port["port"]: rule.get("from") for rule in policy["ingress"] for port in rule["ports"]}

    assert rules(render("minimal", {"metrics": {"enabled": True}})) == {7700: None}
    everything = render("everything")
    assert rules(everything)[9464] == [
        {"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": "monitoring"}}}
    ]
    (balancer,) = (each["spec"] for each in everything if each["spec"].get("type") == "LoadBalancer")
    assert [port["targetPort"] for port in balancer["ports"]] == ["http"]


def test_the_objects_find_each_other():
    manifests = render("everything", {"podLabels": {"app.kubernetes.io/name": "other"}}, release="staging")
    deployment, pod = the("Deployment", manifests), pod_of(manifests)
    services = {each["metadata"]["name"]: each for each in manifests if each["kind"] == "Service"}
    for selector in (
        the("PodDisruptionBudget", manifests)["spec"]["selector"]["matchLabels"],
        the("NetworkPolicy", manifests)["spec"]["podSelector"]["matchLabels"],
        *(spread["labelSelector"]["matchLabels"] for spread in pod["spec"]["topologySpreadConstraints"]),
        *(service["spec"]["selector"] for service in services.values()),
    ):
        assert selector["app.kubernetes.io/instance"] == "staging"
        assert selector.items() <= pod["metadata"]["labels"].items()

    assert the("HorizontalPodAutoscaler", manifests)["spec"]["scaleTargetRef"]["name"] == deployment["metadata"]["name"]
    assert "replicas" not in deployment["spec"]

    def reached(service, name):
        (target,) = (port["targetPort"] for port in service["spec"]["ports"] if port["name"] == name)
        return next(port["containerPort"] for port in pod["spec"]["containers"][0]["ports"] if port["name"] == target)

    backend = the("Ingress", manifests)["spec"]["rules"][0]["http"]["paths"][0]["backend"]["service"]
    assert reached(services[backend["name"]], backend["port"]["name"]) == 7700
    monitor = the("ServiceMonitor", manifests)["spec"]
    wanted = monitor["selector"]["matchLabels"].items()
    (scraped,) = (service for service in services.values() if wanted <= service["metadata"]["labels"].items())
    assert reached(scraped, monitor["endpoints"][0]["port"]) == 9464
