"""Keeps a Python process on loopback. A child process gets it by way of ``PYTHONPATH``."""

import socket
import sys

LOOPBACK = (None, "", "127.0.0.1", "localhost", "::1")


def guards(attempts):
    """Replacements for name look-up and for connecting, which refuse and note any other host."""
    look_up, connect = socket.getaddrinfo, socket.socket.connect

    def check(host):
        if host not in LOOPBACK:
            attempts.append(host)
            print(f"Left loopback for {host}", file=sys.stderr, flush=True)
            raise OSError(f"The tests reach loopback only, not {host}")

    def guarded_look_up(host, *rest, **options):
        check(host)
        return look_up(host, *rest, **options)

    def guarded_connect(self, address):
        if self.family != socket.AF_UNIX:
            check(address[0])
        return connect(self, address)

    return guarded_look_up, guarded_connect


if __name__ == "sitecustomize":
    socket.getaddrinfo, socket.socket.connect = guards([])
