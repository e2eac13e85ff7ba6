"""Kubeconfigs as kubectl users have them, against the real API server."""

import json
import shutil
import socket

import pytest
from rig.api import wait_for
from rig.cluster import certify
from rig.relay import Relay
from support import OWN, PROGRAM, REPO, needs_namespaces, refusal, run, sample, write

VERBS = ["list", "watch", "patch"]
EXEC = "client.authentication.k8s.io/v1beta1"


@pytest.fixture
def once(node):
    def label(*arguments, status=0, **how):
        done = run("run", "--once", "--node", node.name, *sample("h100"), *arguments, status=status, **how)
        assert (OWN + "model" in node.labels()) == (status == 0)
        return done.stderr
    return label


@pytest.fixture
def config(cluster, tmp_path):
    return lambda user=None, **fields: ["--kubeconfig", cluster.kubeconfig(
        tmp_path / "config", user, {key.replace("_", "-"): value for key, value in fields.items()})]


def plugin(folder, script):
    write(folder / "plugin", f"#!/bin/sh\n{script}\n").chmod(0o755)
    return {"exec": {"apiVersion": EXEC, "command": "./plugin", "args": ["a b"], "env": [{"name": "X", "value": "1"}]}}


def credential(**status):
    return json.dumps({"apiVersion": EXEC, "kind": "ExecCredential", "status": status})


def test_paths_start_from_the_kubeconfig(cluster, once, config, tmp_path):
    for name in ("ca.crt", "chain.crt", "admin.key"):
        shutil.copy(cluster.folder / name, tmp_path)
    once(*config({"client-certificate": "chain.crt", "client-key": "./admin.key"}, certificate_authority_data=None,
                 certificate_authority="ca.crt"), cwd="/")


def test_a_kubeconfig_list_and_a_context(cluster, once, tmp_path):
    first = write(tmp_path / "first", "current-context: dead\ncontexts: [{name: dead, context: {cluster: absent}}]")
    env = {"KUBECONFIG": f"{tmp_path}/missing::{first}:{cluster.admin}"}
    assert "unknown cluster 'absent'" in once(env=env, status=2)
    assert "did you mean 'rig'" in once("--context", "rug", env=env, status=2)
    once("--context", "rig", env=env)


def test_only_the_clusters_authority_is_trusted(cluster, once, config, tmp_path):
    certify(tmp_path, "other", "/CN=other")
    system = {"SSL_CERT_FILE": cluster.folder / "ca.crt"}
    assert "certificate" in once(*config(certificate_authority_data=None, certificate_authority="other.crt"),
                                 env=system, status=2)
    assert "certificate" in once(*config(certificate_authority_data=None), status=2)
    once(*config(certificate_authority_data=None), env=system)


def test_the_servers_name_is_verified(once, config):
    assert "mismatch" in once(*config(tls_server_name="wrong.example"), status=2)
    once(*config(tls_server_name="kubernetes.default.svc"))


def test_insecure_skip_tls_verify(once, config):
    once(*config(certificate_authority_data=None, insecure_skip_tls_verify=True))


def test_an_ipv6_server(cluster, once, config):
    try:
        relay = Relay(cluster.port, "::1")
    except OSError:
        pytest.skip("no IPv6 on loopback")
    once(*config(server=f"https://[::1]:{relay.port}"))


@pytest.mark.parametrize("by_variable", [False, True])
def test_a_proxy(cluster, once, config, by_variable):
    proxy = Relay(cluster.port, proxy=True)
    url = f"http://me@corp:hunter2@127.0.0.1:{proxy.port}"
    stderr = once(*config(server="https://kubernetes.default.svc:6443", proxy_url=None if by_variable else url),
                  env={"HTTPS_PROXY": url} if by_variable else {"NO_PROXY": "*"})
    assert proxy.tunnels[0].startswith("CONNECT kubernetes.default.svc:6443 ")
    assert "bWVAY29ycDpodW50ZXIy" in proxy.tunnels[0]
    assert "hunter2" not in stderr


def test_an_ipv6_server_through_a_proxy(cluster, once, config):
    proxy = Relay(cluster.port, proxy=True)
    once(*config(server="https://[::1]:6443", proxy_url=f"http://127.0.0.1:{proxy.port}"))
    assert proxy.tunnels[0].startswith("CONNECT [::1]:6443 ")


@pytest.mark.parametrize("oddity", ["username", "stray key", "repeated key", "second document", "final dot",
                                    "stray key and plugin", "oidc"])
def test_a_kubeconfig_that_kubectl_takes_works(cluster, once, config, oddity, tmp_path):
    flags = config()
    text = flags[1].read_text()
    if oddity == "username":
        config({**json.loads(text)["users"][0]["user"], "username": "admin", "password": "unused"})
    elif oddity == "stray key":
        config({"token": cluster.account("stray", VERBS), "client-key-data": cluster.encoded("admin.key")})
    elif oddity == "stray key and plugin":
        config({**plugin(tmp_path, f"echo '{credential(token=cluster.account('stray2', VERBS))}'"),
                "client-key-data": cluster.encoded("admin.key")})
    elif oddity == "oidc":
        config({"auth-provider": {"name": "oidc", "config": {
            "id-token": cluster.account("oidc", VERBS), "client-id": "a", "idp-issuer-url": "https://127.0.0.1:1"}}})
    elif oddity == "final dot":
        config(tls_server_name="kubernetes.default.svc.")
    else:
        plain = "".join(f"{key}: {json.dumps(value)}\n" for key, value in json.loads(text).items())
        write(flags[1], "current-context: old\n" + plain if oddity == "repeated key" else plain + "---\nkind: Config\n")
    run("get", "nodes", *flags, program=REPO / "build/tools/bin/kubectl")
    once(*flags)


def test_a_server_with_no_scheme_but_an_authority_gets_tls(cluster, once, config):
    once(*config(server=f"127.0.0.1:{cluster.port}"))


def test_a_server_with_neither_a_scheme_nor_tls_settings_is_plain_http(server):
    config = server.flags[3]
    write(config, config.read_text().replace("http://", ""))
    run("get", "--raw=/api/v1/nodes", "--kubeconfig", config, program=REPO / "build/tools/bin/kubectl")
    run("run", "--once", *server.flags)
    assert server.seen[-1][0] == "patch"


def test_an_exec_plugin_gets_its_config_with_the_types_kept(cluster, once, config, tmp_path):
    given = {"retries": 3, "verbose": True, "id": "3"}
    user = plugin(tmp_path, f"""echo "$KUBERNETES_EXEC_INFO" > {tmp_path}/info
echo '{credential(token=cluster.account("typed", VERBS))}'""")
    user["exec"]["provideClusterInfo"] = True
    once(*config(user, extensions=[{"name": "client.authentication.k8s.io/exec", "extension": given}]))
    assert json.loads((tmp_path / "info").read_text())["spec"]["cluster"]["config"] == given


def test_in_a_pod_a_kubeconfig_without_a_context_does_not_hide_the_service_account(once, tmp_path):
    (tmp_path / ".kube").mkdir()
    write(tmp_path / ".kube/config", "apiVersion: v1\nkind: Config\ncurrent-context: ''\n")
    assert "KUBERNETES_SERVICE_PORT" in once(env={"HOME": tmp_path, "KUBERNETES_SERVICE_HOST": "127.0.0.1"}, status=2)


def test_a_host_name_in_upper_case_names_the_node(node):
    run("run", "--once", *node.flags[2:], *sample("h100"), env={"NODE_NAME": node.name.upper()})
    assert OWN + "model" in node.labels()


@needs_namespaces
def test_loopback_resolves_on_a_host_with_only_ipv6_addresses(config):
    script = 'ip link set lo up && ip address add fd00::1/128 dev lo && exec "$@"'
    assert "refused" in refusal("-rn", "sh", "-c", script, "-", PROGRAM, "diff", "--node=a", *sample("h100"), *config(),
                                program="unshare")


@needs_namespaces
def test_a_dead_address_of_a_name_is_passed_over(cluster, node, config, tmp_path):
    live = Relay(cluster.port)
    # Once a listener's queue is full, the kernel drops further attempts without an answer.
    dead = "127.0.0.2", live.port
    with socket.create_server(dead, backlog=0), socket.create_connection(dead):
        hosts = write(tmp_path / "hosts", "127.0.0.2 api.test\n127.0.0.1 api.test\n")
        write(tmp_path / "gai.conf", "precedence ::ffff:127.0.0.2/128 100\n")
        script = f'mount --bind {hosts} /etc/hosts && mount --bind {tmp_path}/gai.conf /etc/gai.conf && exec "$@"'
        run("-rm", "sh", "-c", script, "-", PROGRAM, "run", "--once", "--node", node.name, *sample("h100"),
            *config(server=f"https://api.test:{live.port}", tls_server_name="kubernetes.default.svc"),
            program="unshare", env={"RESOLV_MULTI": "on"})
    assert OWN + "model" in node.labels()


def test_a_refused_token_is_named_and_never_printed(once, config):
    flags = config({"token": "s3cret"})
    assert "401" in (stderr := once(*flags, status=2))
    assert "s3cret" not in stderr + run("config", *flags).stdout
    assert "s3cret" not in once(*config({"token": "s3cret\r\nX-Injected: 1"}), status=2)


def test_a_token_file_that_rotates(cluster, node, root, start, config, tmp_path):
    write(tmp_path / "token", "expired\n")
    daemon = start("--node", node.name, "--root", root, *config({"tokenFile": "token"}))
    daemon.unready("401")
    write(tmp_path / "token", cluster.account("old", VERBS) + "\n")
    daemon.ready()
    write(tmp_path / "token", cluster.account("new", VERBS) + "\n")
    cluster.api.call("DELETE", "/api/v1/namespaces/default/serviceaccounts/old")
    node.label({OWN + "count": None})
    node.gets(OWN + "count", "2")
    wait_for(lambda: [request["verb"] for request in cluster.requests("new")] == ["patch"])


def test_an_exec_plugin_is_asked_again_only_when_its_token_is_refused(cluster, once, config, tmp_path):
    stale, good = credential(token="stale"), credential(token=cluster.account("plugin", VERBS))
    user = plugin(tmp_path, f"""[ -e {tmp_path}/calls ] && echo '{good}' || echo '{stale}'
echo "$1 $X $KUBERNETES_EXEC_INFO" >> {tmp_path}/calls""")
    once(*config(user))
    calls = (tmp_path / "calls").read_text().splitlines()
    assert len(calls) == 2 and calls[0].startswith("a b 1 {") and '"interactive":false' in calls[0]


def test_an_exec_plugin_that_gives_a_certificate(cluster, once, config, tmp_path):
    write(tmp_path / "answer", credential(clientCertificateData=(cluster.folder / "chain.crt").read_text(),
                                          clientKeyData=(cluster.folder / "admin.key").read_text()))
    once(*config(plugin(tmp_path, f"cat {tmp_path}/answer")))


@pytest.mark.parametrize("script, message", [("exit 3", "status 3"), ("echo s3cret", "JSON"), ("yes s3cret", "1 MiB")])
def test_a_failing_exec_plugin_is_named(once, config, tmp_path, script, message):
    stderr = once(*config(plugin(tmp_path, script)), status=2)
    assert message in stderr and "s3cret" not in stderr


def test_a_bad_kubeconfig_is_named(once, config, tmp_path):
    assert "4 MiB" in once("--kubeconfig", write(tmp_path / "big", "#" * (5 << 20)), status=2)
    assert "broken:2" in once("--kubeconfig", write(tmp_path / "broken", "users:\n- a: b: c\n"), status=2)
    garbled = config({"client-certificate-data": "YQ==", "client-key-data": "YQ=="})
    assert "client certificate" in once(*garbled, status=2)


@pytest.mark.parametrize("stray, message", [("\u00a0", "no-break space"), ("\u2026", "not ASCII"), ("!", "base64")])
def test_a_key_pasted_with_a_stray_character_is_named(once, config, stray, message):
    stderr = once(*config({"client-certificate-data": "YQ==", "client-key-data": f"s3cretAA{stray}"}), status=2)
    assert "'client-key-data' is not base64" in stderr and message in stderr and "s3cret" not in stderr


def test_a_pod_finds_its_service_account():
    with socket.create_server(("127.0.0.1", 0)) as unused:
        env = {"KUBERNETES_SERVICE_HOST": "127.0.0.1", "KUBERNETES_SERVICE_PORT": unused.getsockname()[1]}
        assert "service account" in run("config", env=env).stdout
        assert "KUBERNETES_SERVICE_PORT" in refusal("diff", "--node", "a", env={**env, "KUBERNETES_SERVICE_PORT": ""})
