"""The server's own checks, which hold whatever the browser shows."""

import gc
import weakref
from types import SimpleNamespace

import pytest
from tornado.httputil import split_host_and_port

from dashboard import access
from dashboard.state import State
from dashboard.views.hardware_account import NOT_OWNER, NOT_SECURE, Connection


@pytest.mark.parametrize(
    ("protocol", "peer", "headers", "expected"),
    [
        ("http", "127.0.0.1", {"Host": "localhost:5006"}, True),
        ("http", "::1", {"Host": "[::1]:5006"}, True),
        ("https", "192.0.2.7", {"Host": "qrc.example"}, True),
        ("http", "192.0.2.7", {"Host": "qrc.example"}, False),
        ("http", "192.0.2.7", {"Host": "localhost", "X-Forwarded-Proto": "https"}, False),
        ("http", "127.0.0.1", {"Host": "qrc.example"}, False),
        ("http", "127.0.0.1", {"Host": "localhost", "X-Forwarded-For": "192.0.2.7"}, False),
        ("http", "127.0.0.1", {"Host": "qrc.example", "X-Forwarded-Proto": "https"}, True),
    ],
)
def test_where_a_key_may_come_from(protocol, peer, headers, expected):
    host_name = split_host_and_port(headers["Host"])[0]
    request = SimpleNamespace(
        protocol=protocol, remote_ip=peer, headers=headers, host_name=host_name
    )
    assert access.is_secure(request) is expected


def test_only_the_printed_token_makes_an_owner(capsys):
    access.announce_owner_link("http://localhost:1/")
    token = capsys.readouterr().out.split("#owner=")[1].strip()
    door = access.OwnerDoor()
    for wrong in ("", token[:-1], "ключ", None, {"owner": token}):
        door._handle_msg(wrong)
    assert not door._visitor.is_owner
    door._handle_msg(token)
    assert door._visitor.is_owner


@pytest.fixture
def connection():
    started = []
    job = SimpleNamespace(start=started.append, stop=lambda: None, started=started)
    return Connection(SimpleNamespace(state=State(), new_job=lambda _: job, sync=lambda: None))


def test_a_visitor_on_plain_http_connects_to_nothing(connection):
    connection.use_saved()
    assert connection._refusal == NOT_OWNER
    connection.use_key("a-key")
    assert connection._refusal == NOT_SECURE
    assert not connection._job.started


def test_a_closed_page_lets_go_of_its_key(connection):
    connection.account = connection._job.value = access.Visitor()  # any object will do
    held = weakref.ref(connection.account)
    connection.forget()
    gc.collect()
    assert held() is None
