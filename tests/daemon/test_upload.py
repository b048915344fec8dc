"""The upload, against a server that is down, slow, busy or refusing."""
import base64
import time

import pyroscope
import pytest
from daemons import Daemon, coverage, write_entry
from known_profile import STORE, WEB, Sample
from support import KSAMPLER, ksampler, needs_root, run, wait_until

pytestmark = needs_root
ODD = WEB._replace(pid=30, tid=30, unit="a,b=}&\r\n\u00e9.service")
START = int(time.time()) - 3600
EXPECTED = [(service, START + 60 * minute) for minute in range(3)
            for service in ("a_b_______", "container", "web")]


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    for minute in range(3):
        write_entry("store", minute + 1, START + 60 * minute,
                    [Sample(0, thread, 0, "main@web work@web", 5) for thread in (WEB, STORE, ODD)])
    server = pyroscope.Server()
    yield server
    server.end()
    assert server.malformed == []


def backlog(server):
    return [(push.service, push.start) for push in server.accepted if push.start < START + 600]


def wait_for_live_pushes(server):
    wait_until(lambda: any(push.start > START + 600 for push in server.accepted))


def test_each_service_arrives_with_its_labels_its_token_and_its_samples(spawn, server, folder):
    (folder / "token").write_text("s3cret\r\n")
    server.start()
    daemon = Daemon(spawn, "--url", server.url, "--token-file", "token", "--tenant", "ops")
    wait_for_live_pushes(server)
    daemon.stop()
    assert backlog(server) == EXPECTED and "s3cret" not in daemon.log
    _, container, web = server.accepted[:3]
    assert web.labels == {"host": "db7", "unit": "web.service"} and web.end == START + 60
    assert container.labels == {"host": "db7", "container": "abc123"}
    assert (web.headers["Authorization"], web.headers["X-Scope-OrgID"]) == ("Bearer s3cret", "ops")
    assert ksampler("collapse", input=web.body, encoding=None).stdout == b"web;main;work 5\n"


def test_nothing_is_lost_or_sent_twice_through_outages_and_restarts(spawn, server):
    def answer(push):
        status = next(answers, 200)
        time.sleep(1.5 * (status is None))
        return status

    answers = iter([200, 429, 200, 500, 200, None, 200, 302, 200, *[503] * 99])
    server.answer = answer
    daemon = Daemon(spawn, "--url", server.url, "--timeout", "1s")
    daemon.wait_for("cannot upload")
    server.start()
    daemon.wait_for("answered 503")
    daemon.process.kill()
    assert backlog(server) == EXPECTED[:5] and "\x1b" not in daemon.log
    assert len(coverage()["covered"]) == 2

    answers = iter([])
    again = Daemon(spawn, "--url", server.url + "/")
    wait_for_live_pushes(server)
    again.stop()
    assert backlog(server) == EXPECTED
    assert len({(push.service, push.body) for push in server.accepted}) == len(server.accepted)


def test_a_refused_part_is_logged_and_blocks_no_other(spawn, server):
    server.answer = lambda push: 400 if (push.service, push.start) == EXPECTED[1] else 200
    server.start()
    daemon = Daemon(spawn, "--url", server.url)
    wait_for_live_pushes(server)
    assert backlog(server) == EXPECTED[:1] + EXPECTED[2:]
    assert daemon.log.count("refused part 2 of ksampler-") == 1 and "400" in daemon.log


def test_a_certificate_is_verified(spawn, server, folder):
    run("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes",
        "-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1", "-keyout", "key",
        "-out", "ca")
    (folder / "both").write_text((folder / "key").read_text() + (folder / "ca").read_text())
    (folder / "login").write_text("ann:pass word\n")
    server.start("both")
    daemon = Daemon(spawn, "--url", server.url, "--basic-auth-file", "login")
    daemon.wait_for("certificate")
    daemon.stop()
    assert server.accepted == []
    Daemon(spawn, "--url", server.url, "--basic-auth-file", "login", "--ca-file", "ca")
    wait_until(lambda: backlog(server) == EXPECTED)
    assert server.accepted[0].headers["Authorization"] == \
        "Basic " + base64.b64encode(b"ann:pass word").decode()


def test_with_no_address_libcurl_is_not_even_loaded(spawn):
    daemon = Daemon(spawn)
    with open(f"/proc/{daemon.process.pid}/maps") as maps:
        assert "curl" not in maps.read() and "curl" not in run("ldd", KSAMPLER).stdout
    assert not (daemon.folder / "upload.place").exists()
