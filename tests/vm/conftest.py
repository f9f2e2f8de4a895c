"""
A test here is marked `guest(job)`, or `guest(job, arch=...)`, and takes the fixture `folder`: what
the job left behind, its `output` included. It runs once for each guest. A guest boots only once,
for all the selected tests, and tests that name the same job share one run of it. Tests marked
`guest(job, server=True)` run in the server guest alone, and no others do.
"""

import pytest

from support.guest import GUESTS

BOOTED = pytest.StashKey()


def pytest_generate_tests(metafunc):
    metafunc.parametrize("guest", GUESTS, ids=str, scope="session")


def guest_of(item):
    return item.callspec.params["guest"]


def job_of(item):
    return item.get_closest_marker("guest").args[0]


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    def turn(item):
        return GUESTS.index(guest_of(item)) if item.get_closest_marker("guest") else -1

    def applies(item):
        mark = item.get_closest_marker("guest")
        return not mark or (mark.kwargs.get("arch") in (None, guest_of(item).arch) and
                            mark.kwargs.get("server", False) == guest_of(item).is_server)

    items[:] = sorted(filter(applies, items), key=turn)


@pytest.fixture(scope="session")
def job_folders(guest, request, tmp_path_factory):
    jobs = dict.fromkeys(job_of(item) for item in request.session.items
                         if item.get_closest_marker("guest") and guest_of(item) == guest)
    uname, folders = guest.run(list(jobs), tmp_path_factory.mktemp(str(guest)))
    assert uname.startswith(f"{guest.arch} {guest.series.removesuffix('-oldest')}.")
    request.config.stash.setdefault(BOOTED, []).append(uname)
    return folders


@pytest.fixture
def folder(job_folders, request):
    path = job_folders[job_of(request.node)]
    assert (path / "status").read_text() == "0\n", (path / "output").read_text()
    return path


def pytest_terminal_summary(terminalreporter, config):
    for uname in config.stash.get(BOOTED, []):
        terminalreporter.write_line(f"guest: {uname}")
