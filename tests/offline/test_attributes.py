"""--where and --group-by, on profiles with known attributes."""

import json
from pathlib import Path

import pytest
from support.made_up import MadeUp, intern, pseudo_frame, table
from support.reports import report
from support.tools import plumbline

RELEASED = Path(__file__).parents[1] / "compat/0.1.0/profile.json.gz"
ASLEEP = ["main", pseudo_frame("[sleeping]", "Idle")]


def save(path, processes):
    """Each process is (its members in the file, rows of (stack, weight, attributes))."""
    made, sets = MadeUp(), {}

    def number(attributes):
        rest = 0
        for key, value in sorted(attributes.items(), reverse=True):
            texts = intern(made.strings, key), intern(made.strings, value)
            rest = intern(sets, (rest, *texts)) + 1
        return rest

    for pid, (members, rows) in enumerate(processes, 1):
        number(members.get("attributes", {}))
        made.thread([row[:2] for row in rows], pid=pid,
                    markers=[("First", 1, 1, 2, None, None)])
        made.threads[-1]["samples"]["attributes"] = [0] + [number(row[2]) for row in rows]
        made.processes[pid] = (0, None, None)
    whole = json.loads(made.save(path).read_text())
    for process, (members, _) in zip(whole["plumbline"]["processes"], processes):
        process |= members | {"attributes": number(members.get("attributes", {}))}
    whole["plumbline"]["attributes"] = table(sets, "rest", "key", "value")
    path.write_text(json.dumps(whole))
    return path


def groups(path, key, *flags):
    return {row["value"]: (row["cpu_ms"], row["wait_ms"])
            for row in report(path, "--group-by", key, *flags)["groups"]}


@pytest.fixture
def shop(tmp_path):
    one, two = {"trace_id": "a1", "tenant": "big"}, {"trace_id": "b2", "tenant": "small"}
    return save(tmp_path / "shop.json", [
        ({"attributes": {"service": "cart", "pod": "cart-1"}},
         [("main;parse", 3, one), (ASLEEP, 40, one), ("main;idle", 5, {}),
          ("main;parse", 7, two), (ASLEEP, 9, two), ("main;send", 11, one)]),
        ({"attributes": {"service": "mail", "tenant": "big"}}, [("main;spool", 100, {})])])


def test_groups_take_a_samples_own_value_then_its_processs(shop):
    assert groups(shop, "tenant") == {"big": (114, 40), "small": (7, 9), None: (5, 0)}
    assert groups(shop, "service") == {"cart": (26, 49), "mail": (100, 0)}
    assert groups(shop, "process") == {"p1": (26, 49), "p2": (100, 0)}
    assert groups(shop, "thread") == {"main": (126, 49)}


def test_one_trace_id_gives_its_cpu_time_and_waits(shop):
    answer = report(shop, "--where", "trace_id=a1")
    assert (answer["summary"]["cpu_ms"], answer["summary"]["wait_ms"]) == (14, 40)
    assert [row["cpu_ms"] for row in answer["processes"]] == [14]
    assert {row["function"]: row["self_ms"] for row in answer["self"]} == {"parse": 3, "send": 11}
    assert len(answer["markers"]) == 1
    assert not report(shop, "--where", "trace_id=b2")["markers"]


@pytest.mark.parametrize("conditions, cpu_ms", [
    (["tenant=big"], 114), (["tenant=big", "service=c*"], 14), (["tenant=*"], 121),
    (["tenant=big", "tenant=small"], 121), (["tenant="], 5), (["pod="], 100)])
def test_one_value_of_every_key_must_match(shop, tmp_path, conditions, cpu_ms):
    flags = [f"--where={each}" for each in conditions]
    assert report(shop, *flags)["summary"]["cpu_ms"] == cpu_ms
    plumbline("convert", shop, *flags, "-o", tmp_path / "part.json")
    assert sum(cpu for cpu, _ in groups(tmp_path / "part.json", "host").values()) == cpu_ms


def test_merging_by_name_keeps_services_apart(tmp_path):
    path = save(tmp_path / "three.json", [
        ({"name": "python3", "attributes": {"service": service}}, [("main", ms, {})])
        for service, ms in [("cart", 1), ("mail", 2), ("cart", 4)]])
    assert groups(path, "service", "--merge-by-name") == {"cart": (5, 0), "mail": (2, 0)}


def test_mistakes_get_messages_that_lead_on(shop):
    assert "is not KEY=GLOB" in plumbline("report", shop, "--where", "cart", status=2).stderr
    assert "--group-by KEY" in plumbline("report", shop, "--where", "a=b", status=1).stderr
    text = plumbline("report", shop, "--group-by", "tenants", "--width=0").stdout
    assert "The profile has host, pod, process, service, tenant, thread, trace_id." in text


SERVICES = [
    ("/system.slice/nginx.service", "nginx -g daemon", "nginx"),
    ("/system.slice/system-pg.slice/postgresql@15-main.service/a", "postgres", "postgresql"),
    ("/user.slice/user-1.slice/user@1.service/app.slice/sync.service", "x", "sync"),
    ("/user.slice/user-1.slice/user@1.service/init.scope", "systemd --user", "program"),
    ("/user.slice/user-1.slice/session-4.scope", "python3 -u -W error billing.py -v", "billing"),
    ("/system.slice/run-u12.service", "/usr/bin/python3.11 -m http.server 80", "http.server"),
    ("/", "python3 -c 'import x' y.py", "program"),
    ("/", "python3 '/srv/it'\\''s mine/src/main.py'", "it's mine"),
    ("/", "python3 ./main.py", "main"),
    ("/", "java -Xmx1g -cp a.jar:b.jar @more kafka.Kafka x.properties", "kafka.Kafka"),
    ("/", "java -jar /opt/order-api-1.4.2-SNAPSHOT.jar", "order-api"),
    ("/", "node --require ./otel.js /srv/web/dist/index.js", "web"),
    ("/", "sh -c 'sleep 1'", "program"),
    ("/", "/bin/bash /etc/cron.daily/backup.sh", "backup"),
    ("/", "sleep 5", "program"),
]


def test_a_file_without_services_gets_them_from_cgroups_and_commands(tmp_path):
    path = save(tmp_path / "old.json", [
        ({"name": "program", "cgroup": cgroup, "commandLine": command}, [("main", 1 << i, {})])
        for i, (cgroup, command, _) in enumerate(SERVICES)])
    found = groups(path, "service")
    assert [next(name for name, (ms, _) in found.items() if int(ms) >> i & 1)
            for i in range(len(SERVICES))] == [name for _, _, name in SERVICES]
    assert groups(path, "unit")["session-4.scope"] == (16, 0)


def test_the_groups_of_a_released_file_add_up_to_its_processes():
    answer = report(RELEASED, "--group-by", "service", "--show", "processes")
    assert all(row["value"] for row in answer["groups"])
    assert sum(row["cpu_ms"] for row in answer["groups"]) == pytest.approx(
        sum(row["cpu_ms"] for row in answer["processes"]))
