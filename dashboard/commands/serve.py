"""``qrc serve``: the dashboard from any folder, for this machine or for a classroom."""

import os
import socket
import threading
import webbrowser
from ipaddress import ip_address
from pathlib import Path
from typing import Annotated

import typer

LOOPBACK = ("localhost", "127.0.0.1")


def network_addresses() -> list[str]:
    """This machine's IPv4 addresses on its networks, virtual bridges last."""
    import psutil

    links = psutil.net_if_stats()
    found = [
        (
            name.startswith(("docker", "br", "virbr", "veth", "vEthernet", "utun", "tun")),
            entry.address,
        )
        for name, entries in psutil.net_if_addrs().items()
        for entry in entries
        if entry.family == socket.AF_INET and name in links and links[name].isup
        if not (ip_address(entry.address).is_loopback or ip_address(entry.address).is_link_local)
    ]
    return [address for _, address in sorted(found)]


def _invite(hosts: list[str], port: int) -> None:
    import segno

    first, *others = (f"http://{host}:{port}/" for host in hosts)
    typer.echo(f"\nThe class joins at {first}")
    segno.make_qr(first).terminal(compact=True)
    if others:
        typer.echo(f"On this machine's other networks: {', '.join(others)}")


def serve(
    port: Annotated[int, typer.Option(min=1, max=65535, help="The port to listen on.")] = 5006,
    classroom: Annotated[
        bool, typer.Option("--classroom", help="Let the local network in, and print a QR code.")
    ] = False,
    address: Annotated[
        str | None, typer.Option(help="With --classroom: use only this address of the machine.")
    ] = None,
    lessons: Annotated[
        list[Path] | None, typer.Option(exists=True, help="Add a lesson file, or a folder of them.")
    ] = None,
    show: Annotated[bool, typer.Option(help="Open a browser.")] = True,
) -> None:
    """Open the dashboard."""
    if address and not classroom:
        raise ValueError("--address goes with --classroom")
    hosts = ([address] if address else network_addresses()) if classroom else []
    if classroom and not hosts:
        raise ValueError("This machine is on no network. Connect it, or give --address.")

    import panel as pn

    from dashboard import app_hooks
    from dashboard.lessons import EXTRA_LESSONS, all_lessons

    if lessons:
        os.environ[EXTRA_LESSONS] = os.pathsep.join(str(path.resolve()) for path in lessons)
    if os.environ.get(EXTRA_LESSONS):
        all_lessons()
    try:
        server = pn.serve(
            {"/": str(Path(app_hooks.__file__).with_name("main.py"))},
            port=port,
            address=address if classroom else "127.0.0.1",
            websocket_origin=[f"{host}:{port}" for host in (*LOOPBACK, *hosts)],
            # In a queue of thirty, a page may wait longer for its socket than the usual 15 s.
            unused_session_lifetime_milliseconds=60_000 if classroom else 15_000,
            start=False,
            show=False,
            verbose=False,
        )
    except OSError as error:
        raise OSError(f"Cannot listen on port {port}: {error.strerror}. Try --port.") from None
    home = f"http://{address or 'localhost'}:{port}/"
    typer.echo(f"qrc-explorer is at {home} (Ctrl+C ends it)")
    if classroom:
        _invite(hosts, port)
    if show:
        threading.Thread(target=webbrowser.open, args=(home,), daemon=True).start()
    app_hooks.on_start(home)
    server.run_until_shutdown()
