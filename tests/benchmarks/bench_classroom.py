"""Thirty clients on loopback, speaking Bokeh's protocol as browsers do. Bounded in count and time.

python -m tests.benchmarks.bench_classroom
"""

import asyncio
import json
import re
import time
from statistics import median

import psutil
from tornado.httpclient import AsyncHTTPClient, HTTPRequest
from tornado.websocket import websocket_connect

from tests.benchmarks.pages import page, prepare, table

CLIENTS, ROUNDS, VISITS = 30, 5, 300
PATIENCE = 300
QUICK_CLEAN_UP = ("--check-unused-sessions", "1000", "--unused-session-lifetime", "15000")


def models(node):
    if isinstance(node, dict):
        if "attributes" in node:
            yield node
        node = list(node.values())
    if isinstance(node, list):
        for child in node:
            yield from models(child)


class Client:
    async def join(self, url):
        """Fetch the page, open its socket, pull the document and wait for a trajectory."""
        response = await AsyncHTTPClient(max_clients=CLIENTS).fetch(url, request_timeout=PATIENCE)
        token = re.search(r'"token":\s*"([^"]+)"', response.body.decode())[1]
        address = url.partition("?")[0].replace("http", "ws") + "/ws"
        request = HTTPRequest(address, connect_timeout=PATIENCE, request_timeout=PATIENCE)
        self.socket = await websocket_connect(request, subprotocols=["bokeh", token])
        await self.until("ACK")
        await self.send("PULL-DOC-REQ", {})
        named = [(m["id"], m["attributes"]) for m in models(json.loads(await self.until('"doc"')))]
        self.slider = next(id for id, given in named if given.get("label") == "Feedback a_fb")
        source = next(given for _, given in named if given.get("name") == "plane/cycles")[
            "data_source"
        ]
        self.trajectory = f'"{source["id"]}"'
        ready = {"type": "event", "name": "document_ready", "values": {"type": "map"}}
        await self.patch({"kind": "MessageSent", "msg_type": "bokeh_event", "msg_data": ready})
        return self

    async def send(self, kind, content):
        for part in ({"msgid": str(time.monotonic_ns()), "msgtype": kind}, {}, content):
            await self.socket.write_message(json.dumps(part))

    async def patch(self, event):
        await self.send("PATCH-DOC", {"events": [event]})

    async def until(self, text):
        while True:
            message = await asyncio.wait_for(self.socket.read_message(), PATIENCE)
            assert message is not None, "the server closed the connection"
            if isinstance(message, str):
                assert '"msgtype": "ERROR"' not in message
                if text in message:
                    return message

    async def move(self, stop):
        change = {
            "kind": "ModelChanged",
            "model": {"id": self.slider},
            "attr": "value",
            "new": stop,
        }
        await self.patch(change)
        await self.until(self.trajectory)


async def timed(work):
    start = time.perf_counter()
    await work
    return (time.perf_counter() - start) * 1000


async def all_move(clients, offset):
    """Everyone goes to another value of a_fb at the same moment."""
    replies = []
    for turn in range(ROUNDS):
        await asyncio.sleep(1)
        stops = [11 + (i + offset + turn) % 37 for i in range(len(clients))]
        replies += await asyncio.gather(
            *(timed(c.move(s)) for c, s in zip(clients, stops, strict=True))
        )
    return median(replies)


async def measure(server, is_real):
    process = psutil.Process(server.process.pid)
    lecturer = await Client().join(server.url)
    if is_real:
        await lecturer.until('"idle"')
    clients, cpu = [Client() for _ in range(CLIENTS)], sum(process.cpu_times()[:2])
    joins = await asyncio.gather(*(timed(client.join(server.url)) for client in clients))
    times = {"30 join at once, median": median(joins)}
    times["server CPU for one join"] = (sum(process.cpu_times()[:2]) - cpu) / CLIENTS * 1000
    times["30 move a_fb at once, median reply"] = await all_move(clients, 0)
    if is_real:
        clients.append(await Client().join(server.url + "?n_qubits=12"))
    times["the same while another draws its N = 12 matrix"] = await all_move(clients[:CLIENTS], 7)
    await asyncio.sleep(45 * is_real)
    times["the same while it simulates"] = await all_move(clients[:CLIENTS], 14)
    for client in (lecturer, *clients):
        client.socket.close()
    return times


async def memory_over_visits(server):
    async def megabytes_after(visits):
        for _ in range(visits // CLIENTS):
            for client in await asyncio.gather(
                *(Client().join(server.url) for _ in range(CLIENTS))
            ):
                client.socket.close()
        await asyncio.sleep(30)
        return psutil.Process(server.process.pid).memory_info().rss / 1e6

    levels = [await megabytes_after(visits) for visits in (2 * CLIENTS, VISITS, VISITS)]
    print(
        "Memory after 60 visits, 300 more and 300 more: {:.0f}, {:.0f}, {:.0f} MB".format(*levels)
    )


if __name__ == "__main__":
    prepare()
    results = []
    for kind in ("real", "precomputed"):
        with page(kind) as server:
            results.append(asyncio.run(measure(server, kind == "real")))
    table({label: (real, results[1][label]) for label, real in results[0].items()})
    with page("real", *QUICK_CLEAN_UP) as server:
        asyncio.run(memory_over_visits(server))
