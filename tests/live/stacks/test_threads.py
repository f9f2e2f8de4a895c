"""What the collector makes of a recording does not depend on how many threads it has."""

from support.profiles import Profile, rows
from support.tools import BUILD, OWN_PID_NAMESPACE, PROGRAMS, need, need_root, run


def timelines(path):
    profile = Profile(path)
    return {(thread["pid"], thread["tid"]): [
        sample | {"stack": sample["stack"] is not None and profile.frames(sample["stack"])}
        for sample in rows(thread["samples"])] for thread in profile.threads()}


def test_one_and_two_readers_and_workers_give_the_same_samples(tmp_path):
    need_root()
    need("g++")
    compile_it = f"g++ -O2 -I{PROGRAMS.parents[1]}/include -c {PROGRAMS}/marked.cc"
    run(*OWN_PID_NAMESPACE, BUILD / "tests/tools/replay_recorded", 1, "-q", "-F", 5000, "--",
        "sh", "-c", f"{compile_it} -o a.o & {compile_it} -o b.o; wait", cwd=tmp_path)
    for one, two in (("one-worker", "two-workers"), ("one-reader", "two-readers")):
        expected = timelines(tmp_path / f"{one}.json")
        stacks = [sample["stack"] for track in expected.values() for sample in track]
        assert sum("__libc_start_main" in str(stack) for stack in stacks) > 500
        assert timelines(tmp_path / f"{two}.json") == expected
