"""The manifest against a real API server and DaemonSet controller, on loopback."""

import json
import subprocess

import pytest

from support.certificates import make_certificate
from support.daemon import eventually, free_address
from support.manifest import MANIFEST
from support.tools import BUILD, run

BIN = BUILD / "kubernetes/bin"
NODE = {"apiVersion": "v1", "kind": "Node",
        "metadata": {"name": "node-1", "labels": {"kubernetes.io/os": "linux"}},
        "spec": {"taints": [{"key": "dedicated", "effect": "NoSchedule"}]}}


@pytest.fixture(scope="module")
def kubectl(tmp_path_factory):
    folder, processes = tmp_path_factory.mktemp("cluster"), []
    etcd, peer, server = (free_address() for _ in range(3))

    def start(program, *arguments):
        with open(folder / f"{program}.log", "w") as log:
            processes.append(subprocess.Popen([BIN / program, *arguments], cwd=folder, stderr=log))

    def call(*arguments, **options):
        return run(BIN / "kubectl", "--kubeconfig=config", "--cache-dir=cache", *arguments,
                   cwd=folder, **options)

    def is_ready():
        assert all(each.poll() is None for each in processes), f"see the logs in {folder}"
        return call("get", "--raw=/readyz", status=None).returncode == 0

    make_certificate(folder)
    run("openssl", "genrsa", "-out", folder / "signer")
    (folder / "tokens").write_text("sesame,admin,1,system:masters\n")
    (folder / "config").write_text(json.dumps({
        "clusters": [{"name": "c", "cluster": {"server": f"https://{server}",
                                               "certificate-authority": "ca"}}],
        "users": [{"name": "u", "user": {"token": "sesame"}}],
        "contexts": [{"name": "x", "context": {"cluster": "c", "user": "u"}}],
        "current-context": "x"}))
    try:
        start("etcd", f"--listen-client-urls=http://{etcd}", f"--listen-peer-urls=http://{peer}",
              f"--advertise-client-urls=http://{etcd}")
        start("kube-apiserver", f"--etcd-servers=http://{etcd}", "--bind-address=127.0.0.1",
              "--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none",
              f"--secure-port={server.partition(':')[2]}", "--tls-cert-file=ca",
              "--tls-private-key-file=key", "--token-auth-file=tokens", "--authorization-mode=RBAC",
              "--service-account-key-file=signer", "--service-account-signing-key-file=signer",
              f"--service-account-issuer=https://{server}",
              "--service-cluster-ip-range=10.0.0.0/24")
        eventually(is_ready, 120)
        start("kube-controller-manager", "--kubeconfig=config", "--secure-port=0",
              "--leader-elect=false", "--controllers=daemonset,serviceaccount")
        yield call
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_the_manifest_gives_a_tainted_node_a_pod(kubectl):
    kubectl("create", "-f", "-", input=json.dumps(NODE))
    assert kubectl("apply", "--validate=strict", "-f", MANIFEST).stderr == ""
    (pod,) = eventually(lambda: json.loads(
        kubectl("get", "pods", "--namespace=plumbline", "-o", "json").stdout)["items"])
    assert pod["spec"]["hostPID"] and "node-1" in json.dumps(pod["spec"]["affinity"])
    assert not any("projected" in each or "hostPath" in each for each in pod["spec"]["volumes"])


def test_the_server_would_refuse_a_mistake(kubectl):
    wrong = MANIFEST.read_text().replace("hostPID:", "hostPid:")
    assert "hostPid" in kubectl("apply", "--validate=strict", "-f", "-", input=wrong,
                                status=1).stderr
