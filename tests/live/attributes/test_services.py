"""Whose a process is, the session's rules, and cgroups that come and go."""

import json
import os
import shutil
from pathlib import Path

import pytest

from support.daemon import own_server
from support.reports import report
from support.tools import isolated, need_root, plumbline

IDS = [letter * 64 for letter in "abcde"]
# `join CGROUP COMMAND` makes the cgroup and runs the command in it.
JOIN = """
join() { mkdir -p "$ROOT/$1"; sh -c 'echo 0 > "$0/cgroup.procs"; exec "$@"' "$ROOT/$1" "${@:2}"; }
export -f join
"""


def mounts():
    return [line.split() for line in Path("/proc/mounts").read_text().splitlines()]


@pytest.fixture(params=[mount[1] for mount in mounts()
                        if mount[2] == "cgroup2" or "pids" in mount[3].split(",")] or [None])
def any_root(request):
    """A cgroup that does not exist yet, in each version of cgroups."""
    need_root()
    if not request.param:
        pytest.skip("no cgroup file system is mounted")
    root = Path(request.param) / f"plumbline-test-{os.getpid()}"
    yield root
    for folder, _, _ in os.walk(root, topdown=False):
        os.rmdir(folder)


@pytest.fixture
def deep_root(any_root):
    """With cgroups v1 a process is described by its deepest, so this lies below all of ours."""
    ours = Path("/proc/self/cgroup").read_text().splitlines()
    return any_root.joinpath(*["below"] * max(line.count("/") for line in ours))


def run_in(root, folder, script):
    return isolated(JOIN + script, folder, env={"ROOT": str(root)})


def values(path, key, *flags):
    return {row["value"] for row in report(path, "--group-by", key, *flags)["groups"]
            if row["samples"]}


def test_the_variable_names_a_service_and_no_other_is_read(tmp_path, chain):
    (tmp_path / "billing.sh").write_text("i=0; while [ $i -lt 30000 ]; do i=$((i+1)); done")
    (tmp_path / "run").write_text(f"""
        sh billing.sh
        BIG={'x' * 4095}OTEL_SERVICE_NAME=inside OTEL_SERVICE_NAME=new SECRET=hunter2 {chain} 0.05
        OTEL_SERVICE_NAME=forked sh -c '(. ./billing.sh); OTEL_SERVICE_NAME= {chain} 0.05'""")
    isolated(f"""SECRET=hunter2 OTEL_SERVICE_NAME=old {chain} 100 &
        until grep -q chain /proc/$!/comm; do sleep 0.01; done
        $PLUMBLINE record -p $! -o p.json -- sh run""", tmp_path)
    assert values(tmp_path / "p.json", "service", "-p", "chain") == {"old", "new", "chain"}
    assert values(tmp_path / "p.json", "service", "-p", "sh") >= {"billing", "forked"}
    assert "hunter2" not in (tmp_path / "p.json").read_text()


def test_units_containers_and_pods_are_found_on_the_node(tmp_path, deep_root, chain):
    (tmp_path / "log/containers").mkdir(parents=True)
    (tmp_path / f"log/containers/cart-7d9c5bf4d8-x2x9z_shop_server-{IDS[0]}.log").touch()
    docker = tmp_path / f"lib/docker/containers/{IDS[2]}/config.v2.json"
    podman = tmp_path / "lib/containers/storage/overlay-containers/containers.json"
    for path, content in (
            (docker, {"Name": "/shop-db-1",
                      "Config": {"Labels": {"com.docker.compose.service": "db"}}}),
            (podman, [{"id": "f" * 64, "names": ["other"]}, {"id": IDS[3], "names": ["wiki"]}])):
        path.parent.mkdir(parents=True)
        path.write_text(json.dumps(content))
    run_in(deep_root, tmp_path, f"""
        mount --bind log /var/log; mount --bind lib /var/lib
        $PLUMBLINE record -o p.json -- bash -ec '
            join kubepods/containerd.service/pod1:cri-containerd:{IDS[1]} {chain} 0.05
            touch /var/log/containers/mail-0_post_spool-{IDS[1][:20]}.log
            join kubepods/pod2/{IDS[0]} {chain} 0.05
            join docker-{IDS[2]}.scope {chain} 0.05
            join libpod-{IDS[3]}.scope/container {chain} 0.05
            join docker/{IDS[4]} {chain} 0.05
            join web@1.service {chain} 0.05
            join session-1.scope {chain} 0.05
            sleep 1'""")
    path = tmp_path / "p.json"
    assert values(path, "service", "-p", "chain") == {
        "cart", "spool", "db", "wiki", "e" * 12, "web", "chain"}
    assert values(path, "pod", "--where=namespace=shop") == {"cart-7d9c5bf4d8-x2x9z"}
    assert values(path, "container_name", "--where=service=db") == {"shop-db-1"}
    assert values(path, "unit", "-p", "chain") == {"web@1.service", "session-1.scope", None}


def test_the_profilers_own_unit_is_not_the_commands_service(tmp_path, deep_root, chain):
    run_in(deep_root, tmp_path, f"join ci.service $PLUMBLINE record -o p.json -- {chain} 0.05")
    assert values(tmp_path / "p.json", "service") == {"chain"}
    assert values(tmp_path / "p.json", "unit") == {"ci.service"}


@pytest.mark.parametrize("spelling", ["{root}/{unit}", "/{root.name}/{unit}/", "{root}/a*.servic?",
                                      "*/a\\x2d[b]*.service"])
def test_a_cgroup_may_appear_vanish_and_return(tmp_path, any_root, chain, spelling):
    unit = f"a\\x2db{'c' * 150}.service"
    for name in ("first", "again", "private", "beside"):
        shutil.copy(chain, tmp_path / name)
    done = run_in(any_root, tmp_path, f"""
        mkfifo go done
        $PLUMBLINE record -o p.json --cgroup '{spelling.format(root=any_root, unit=unit)}' \\
            --exclude-cgroup '*/private' -- sh -c 'echo > go; cat done' &
        cat go; unit='{unit}'
        join "$unit" ./first 0.02; rmdir "$ROOT/$unit"
        join "$unit/below" ./again 0.02
        join "$unit/private" ./private 0.02
        join "$unit-not" ./beside 0.02
        echo > done; wait $!""")
    names = {row["process"] for row in report(tmp_path / "p.json")["processes"]}
    assert names & {"first", "again", "private", "beside"} == {"first", "again"}
    assert ("no cgroup" in done.stderr) == ("*" not in spelling)


def test_rules_set_rename_and_drop_with_the_daemons_variables(tmp_path, chain):
    with own_server(tmp_path) as server:
        server.spawn(chain, "100", env=os.environ | {"OTEL_SERVICE_NAME": "cart"})
        server.start("window: ${WINDOW}", environment={"ZONE": "eu-1", "WINDOW": "200ms"}, rest="""
sampling: {rate: 200}
attributes:
  - set: {zone: "${ZONE}", team: "{owner}"}
  - {where: {service: "c*t"}, set: {service: "{zone}/{service}", owner: shop}}
  - {rename: {owner: squad}, drop: ["cgroup*"]}""")
        server.await_more("windows_total", 2)
        server.stop()
    plumbline("extract", "--store", server.store, "-p", "chain", "-o", "p.json", cwd=tmp_path)
    found = {key: values(tmp_path / "p.json", key)
             for key in ("service", "zone", "squad", "owner", "team", "cgroup")}
    assert found == {"service": {"eu-1/cart"}, "zone": {"eu-1"}, "squad": {"shop"},
                     "owner": {None}, "team": {None}, "cgroup": {None}}
    assert '"cgroup":' not in (tmp_path / "p.json").read_text()
