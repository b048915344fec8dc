"""Fixtures for every test. Each test runs in a folder of its own."""
import os
import shutil
import signal
import subprocess
import tempfile

import pytest
from support import KSAMPLER, NOBODY, WORKLOADS


def pytest_configure():
    """A shell starts background jobs with these ignored, and children would inherit that."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGQUIT, signal.SIG_DFL)
    signal.signal(signal.SIGHUP, signal.SIG_DFL)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for variable in ("SUDO_UID", "SUDO_GID"):
        monkeypatch.delenv(variable, raising=False)
    return tmp_path


@pytest.fixture
def spawn():
    """Starts processes, and kills those that are still running when the test ends."""
    started = []

    def start(*command, **options):
        options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, **options}
        started.append(subprocess.Popen([str(word) for word in command], **options))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.wait()


@pytest.fixture
def nobody():
    """Copies of ksampler and chores that any user can run, and the options to run as one."""
    with tempfile.TemporaryDirectory() as home:
        os.chmod(home, 0o755)
        options = {} if os.geteuid() else {"user": NOBODY, "group": NOBODY, "cwd": "/"}
        yield shutil.copy(KSAMPLER, home), shutil.copy(WORKLOADS / "chores", home), options


@pytest.fixture(scope="module")
def browser():
    import chromium  # Guests don't need selenium, which is slow to load there.
    with chromium.start() as driver:
        yield driver
