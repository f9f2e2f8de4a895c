"""The image under runc, with what the manifest grants it, beside another container."""

import json
import secrets
import shutil
import urllib.error
import urllib.request

import pytest
import yaml

from support.daemon import HTTP, eventually, own_server
from support.manifest import manifest_object
from support.pyroscope import StandIn, read_pprof
from support.tools import ROOT, build, need, plumbline, run

POD = manifest_object("DaemonSet")["spec"]["template"]["spec"]
(CONTAINER,) = POD["containers"]


class Node:
    """Runs containers as a kubelet would, in the server's PID namespace."""

    def __init__(self, server):
        self.server, self.folder, self.ids = server, server.folder, []
        self.runc = ["runc", "--root", self.folder / "runc"]
        version = plumbline("--version").stdout.split()[1]
        run("skopeo", "--insecure-policy", "copy",
            f"oci-archive:{ROOT}/plumbline_{version}.oci.tar", f"oci:{self.folder}/image:latest")
        self.call("sh", "-ec", "mount -t tmpfs none /var/log; mkdir /var/log/containers")

    def call(self, *command):
        with self.server.spawn(*command, stdout=-1, text=True) as process:
            output = process.stdout.read()
        assert process.returncode == 0
        return output

    def unpack(self, name):
        run("umoci", "unpack", "--image", self.folder / "image:latest", self.folder / name)
        return json.loads((self.folder / name / "config.json").read_text())

    def start(self, name, config, pod, namespace):
        self.ids.append(identity := secrets.token_hex(32))
        config["process"]["terminal"] = False
        config["linux"]["cgroupsPath"] = f"cri-containerd-{identity}.scope"
        # The network stays the test's own, where everything is on loopback.
        config["linux"]["namespaces"] = [
            each for each in config["linux"]["namespaces"]
            if each["type"] not in ("network", "cgroup")] + [{"type": "cgroup"}]
        (self.folder / name / "config.json").write_text(json.dumps(config))
        self.call("touch", f"/var/log/containers/{pod}_{namespace}_{name}-{identity}.log")
        with open(self.folder / f"{name}.log", "w") as log:
            self.server.spawn(*self.runc, "run", "--bundle", name, identity, stdout=log, stderr=log)
        return identity

    def close(self):
        for identity in self.ids:
            self.call(*self.runc, "delete", "--force", identity)


@pytest.fixture
def node(tmp_path):
    need("runc", "skopeo", "umoci")
    with own_server(tmp_path) as server:
        made = Node(server)
        yield made
        made.close()


def make_volume(folder, files, mode):
    """As the kubelet lays them out: open to all, with a link for each file."""
    folder.mkdir(parents=True)
    folder.chmod(0o777)
    for name, text in files.items():
        (folder / "..data").mkdir(exist_ok=True)
        (folder / "..data" / name).write_text(text)
        (folder / "..data" / name).chmod(mode)
        (folder / name).symlink_to(f"..data/{name}")


def start_plumbline(node, push_port):
    settings = yaml.safe_load(manifest_object("ConfigMap")["data"]["server.yaml"])
    settings["continuous"] |= {"listen": node.server.address, "window": "2s"}
    settings["continuous"]["push"]["url"] = f"http://127.0.0.1:{push_port}"
    files = {"settings": {"server.yaml": yaml.dump(settings)}, "secrets": {"token": "sesame"}}
    config, security = node.unpack("plumbline"), CONTAINER["securityContext"]
    for mount in CONTAINER["volumeMounts"]:
        make_volume(source := node.folder / "volumes" / mount["name"],
                    files.get(mount["name"], {}), 0o400)
        config["mounts"].append({"source": str(source), "destination": mount["mountPath"],
                                 "options": ["rbind", "ro" if mount.get("readOnly") else "rw"]})
    granted = [f"CAP_{name}" for name in security["capabilities"]["add"]]
    with open("/proc/sys/kernel/perf_event_paranoid") as level:
        granted += ["CAP_SYS_ADMIN"] * (int(level.read()) > 2)
    config["root"]["readonly"] = security["readOnlyRootFilesystem"]
    config["process"] |= {
        "args": config["process"]["args"][:1] + CONTAINER["args"],
        "env": config["process"]["env"] + [f"{each['name']}=node-1" for each in CONTAINER["env"]],
        "user": {"uid": security["runAsUser"], "gid": 0},
        "noNewPrivileges": not security["allowPrivilegeEscalation"],
        "capabilities": dict.fromkeys(("bounding", "effective", "permitted"), granted)}
    config["linux"]["namespaces"] = [each for each in config["linux"]["namespaces"]
                                     if each["type"] != "pid" or not POD["hostPID"]]
    return node.start("plumbline", config, "plumbline-x7k2p", "plumbline")


def start_neighbour(node):
    """Its program is in no other container, and only its own user may read it."""
    config = node.unpack("billing")
    program = build("chain.c", node.folder / "billing/rootfs")
    shutil.chown(program, 1000)
    program.chmod(0o500)
    config["process"] |= {"args": ["/chain", "600"], "user": {"uid": 1000, "gid": 1000}}
    return node.start("billing", config, "billing-5d9c7b6f4-q2x8z", "shop")


def get(node, route, token=""):
    request = urllib.request.Request(f"http://{node.server.address}{route}",
                                     headers={"Authorization": f"Bearer {token}"})
    try:
        with HTTP.open(request, timeout=60) as response:
            return response.status, response.read()
    except urllib.error.URLError as error:
        return getattr(error, "code", None), b""


def assert_whole_stacks(stacks):
    whole = sum(count for stack, count in stacks.items()
                if stack.startswith("_start;") and ";main;outer;middle;leaf" in stack)
    assert whole >= 0.9 * stacks.total() > 0, stacks


@pytest.mark.parametrize("neighbour_starts", ["earlier", "later"])
def test_the_image_profiles_a_neighbouring_container(node, neighbour_starts):
    with StandIn() as receiver:
        receiver.serve()
        if neighbour_starts == "earlier":
            neighbour = start_neighbour(node)
        own = start_plumbline(node, receiver.server_port)
        log = node.folder / "plumbline.log"
        eventually(lambda: log.read_text())
        assert log.read_text().startswith("Sampling at"), log.read_text()
        assert get(node, CONTAINER["livenessProbe"]["httpGet"]["path"])[0] == 200
        if neighbour_starts == "later":
            neighbour = start_neighbour(node)
        eventually(lambda: receiver.totals()["chain"] >= 50)

        assert_whole_stacks(receiver.stacks("chain"))
        labels = [each for each, _, _ in receiver.accepted if each["process"] == "chain"][-1]
        assert labels.items() >= {"service_name": "billing", "pod": "billing-5d9c7b6f4-q2x8z",
                                  "namespace": "shop", "container": neighbour,
                                  "host": "node-1"}.items()
        route = "/debug/pprof/profile?seconds=2&namespace=shop"
        assert get(node, route)[0] == 401
        assert_whole_stacks(read_pprof(get(node, route, "sesame")[1]).stacks())
        groups = json.loads(node.call(*node.runc, "exec", own, "plumbline", "report", "--store",
                                      "/var/lib/plumbline", "--group-by", "service", "--json"))
        assert "billing" in [row["value"] for row in groups["groups"]]
        assert "warning" not in log.read_text()
