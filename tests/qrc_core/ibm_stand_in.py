"""IBM Quantum's four hosts on one loopback port, for the real client to talk to.

Jobs are answered from Qiskit's ``Statevector`` of the circuit that arrived, so nothing of the
product's own simulation is in them.
"""

import json
import socket
import threading
import time
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import jwt
import numpy as np
from qiskit.quantum_info import Statevector  # Qiskit must load on the main thread

KEY = "stand-in-key-0123456789"
OPEN = "crn:v1:bluemix:public:quantum-computing:us-east:a/0:open::"
PAID = "crn:v1:bluemix:public:quantum-computing:us-east:a/0:paid::"
DEVICE = "ibm_manila"
LIVE = ("Queued", "Running")
_SNAPSHOT = Path(find_spec("qiskit_ibm_runtime").origin).parent / "fake_provider/backends/manila"


@dataclass
class Job:
    id: str
    request: dict
    statuses: list  # one is used up by each look at the job, and the last stays
    hidden_lookups: int = 0
    looks: int = 0
    bits: list = field(default_factory=list)

    @property
    def status(self):
        return self.statuses[0]

    @property
    def cycle(self):
        return int(max(self.request["tags"], key=len).rpartition("-")[2])

    def describe(self):
        state = {"status": self.status}
        if self.status == "Failed":
            state |= {"reason": "Qubit 2 lost its calibration", "reason_code": 1517}
        details = {"id": self.id, "backend": DEVICE, "program": {"id": "executor"}}
        return details | {"tags": self.request["tags"], "state": state}

    def result(self):
        from ibm_quantum_schemas.common import CompressedTensorModel
        from ibm_quantum_schemas.executor.version_2_0 import ParamsModel

        sent = self.request["params"]["quantum_program"]
        program = ParamsModel.model_validate(self.request["params"]).quantum_program
        rng = np.random.default_rng(int(self.id.removeprefix("job")))
        self.bits = [
            np.array([_sample(circuit, row, program.shots, rng) for row in rows.to_numpy()])
            for circuit, rows in zip(
                program.circuits.to_python(),
                [item.circuit_arguments for item in program.items],
                strict=True,
            )
        ]
        tensors = [CompressedTensorModel.from_numpy(bits).model_dump() for bits in self.bits]
        return {
            "schema_version": "v2.0",
            "data": [{"results": {"meas": tensor}, "metadata": {}} for tensor in tensors],
            "metadata": {"chunk_timing": []},
            "passthrough_data": sent["passthrough_data"],
            "semantic_role": sent["semantic_role"],
        }


def _sample(circuit, angles, shots, rng):
    """(shot, classical bit), as IBM sends it."""
    wires = {
        circuit.find_bit(step.clbits[0]).index: circuit.find_bit(step.qubits[0]).index
        for step in circuit.data
        if step.name == "measure"
    }
    state = Statevector(circuit.assign_parameters(angles).remove_final_measurements(False))
    outcomes = rng.choice(state.dim, shots, p=state.probabilities())
    return (outcomes[:, None] >> np.array([wires[bit] for bit in sorted(wires)]) & 1).astype(bool)


class StandIn:
    """``submissions`` scripts the next POSTs to /jobs, each a dict with any of:

    ``answer`` (an HTTP status, or "drop"), ``creates`` (whether a job is made all the same),
    ``statuses`` and ``hidden_lookups`` (see ``Job``). ``outages`` maps the end of a path to the
    answers that its next requests get.
    """

    def __init__(self):
        self.jobs, self.sessions, self.submissions, self.outages = {}, {}, [], {}
        self.posted_at, self.keys_seen = [], []
        self.instances = {PAID: ("lab", "paygo"), OPEN: ("classroom", "free")}
        self.devices = [{"name": DEVICE, "status": {"name": "online"}, "qubits": 5}]
        self.limit, self.consumed, self.job_seconds, self.late_metrics = 600, 0, 2, set()
        self.most_live = 0
        self.url = None

    @property
    def environment(self):
        """Sends all four hosts here. The client keeps a URL that says "experimental" as it is."""
        hosts = ("IAM_URL", "GLOBAL_SEARCH_URL", "GLOBAL_CATALOG_URL")
        return dict.fromkeys(hosts, self.url) | {
            "QISKIT_IBM_URL": f"{self.url}/experimental",
            "QISKIT_IBM_TOKEN": KEY,
            "QISKIT_IBM_INSTANCE": "",
            "IBM_CREDENTIALS_FILE": "/dev/null",
            "USAGE_DATA_OPT_OUT": "True",
            "NO_PROXY": "*",
            "no_proxy": "*",
        }

    def live(self):
        return [job for job in self.jobs.values() if job.status in LIVE]

    def completed_cycles(self):
        return [job.cycle for job in self.jobs.values() if job.status == "Completed"]

    def answer(self, method, path, query, body):
        for ending, answers in self.outages.items():
            if path.endswith(ending) and answers:
                return answers.pop(0), {"error": {"message": f"Trouble with {KEY}", "code": 1}}
        parts = path.removeprefix("/experimental").strip("/").split("/")
        match method, *parts:
            case "POST", "identity", "token":
                return self._log_in(parse_qs(body.decode())["apikey"][0])
            case "POST", "v3", "resources", "search":
                common = {"tags": [], "doc": {"extensions": {"limits": 1}}}
                items = [
                    common | {"crn": crn, "name": name, "service_plan_unique_id": pricing}
                    for crn, (name, pricing) in self.instances.items()
                ]
                return 200, {"items": items}
            case "GET", ("free" | "paygo") as pricing:
                name = {"display_name": "Open" if pricing == "free" else "Pay-as-you-go"}
                return 200, {
                    "overview_ui": {"en": name},
                    "metadata": {"pricing": {"type": pricing}},
                }
            case "GET", "backends":
                return 200, {"devices": [{"queue_length": 7} | one for one in self.devices]}
            case "GET", "backends", _, "status":
                return 200, {"state": True, "status": "active", "length_queue": 7}
            case "GET", "backends", name, part:
                file = "conf_manila.json" if part == "configuration" else "props_manila.json"
                return 200, json.loads((_SNAPSHOT / file).read_text()) | {"backend_name": name}
            case "GET", "instances", "usage":
                usage = {"usage_limit_seconds": self.limit, "usage_consumed_seconds": self.consumed}
                return 200, usage | {"usage_limit_reached": self.consumed >= self.limit}
            case "POST", "jobs":
                return self._submit(json.loads(body))
            case "GET", "jobs":
                return self._list(query)
            case _, "jobs", job_id, *rest if job_id in self.jobs:
                return self._job(self.jobs[job_id], *rest)
            case "POST", "sessions":
                session_id = f"session{len(self.sessions)}"
                self.sessions[session_id] = json.loads(body) | {"accepting_jobs": True}
                return 200, {"id": session_id}
            case "PATCH", "sessions", session_id:
                self.sessions[session_id] |= json.loads(body)
                return 204, None
            case "GET", "sessions", session_id:
                own = [j for j in self.jobs.values() if j.request.get("session_id") == session_id]
                return 200, self.sessions[session_id] | {"elapsed_time": 11 * len(own)}
        return 404, {"error": {"message": "Not found", "code": 1291}}

    def _log_in(self, key):
        self.keys_seen.append(key)
        if not key.startswith(KEY):
            return 400, {"errorCode": "BXNIM0415E", "errorMessage": f"No such API key: {key}"}
        times = {"iat": int(time.time()), "exp": int(time.time()) + 3600}
        return 200, {"access_token": jwt.encode(times, None, "none")}

    def _submit(self, request):
        self.posted_at.append(time.monotonic())
        script = self.submissions.pop(0) if self.submissions else {}
        answer = script.get("answer", 200)
        job = Job(f"job{len(self.jobs)}", request, list(script.get("statuses", ["Completed"])))
        if script.get("creates", answer == 200):
            job.hidden_lookups = script.get("hidden_lookups", 0)
            self.jobs[job.id] = job
            self.most_live = max(self.most_live, len(self.live()))
            self.consumed += self.job_seconds
        return answer, {"id": job.id, "backend": DEVICE} if answer == 200 else {"error": "no"}

    def _list(self, query):
        found = []
        for job in self.jobs.values():
            is_wanted = job.status in LIVE or query.get("pending") != ["true"]
            if is_wanted and set(query["tags"]) <= set(job.request["tags"]):
                job.hidden_lookups -= 1
                found += [job.describe()] * (job.hidden_lookups < 0)
        return 200, {"jobs": found, "count": len(found)}

    def _job(self, job, part=None):
        match part:
            case None:
                job.looks += 1
                description = job.describe()
                job.statuses = job.statuses[1:] or job.statuses
                return 200, description
            case "results":
                return 200, job.result() if job.status == "Completed" else {}
            case "cancel" if job.status not in ("Completed", "Failed", "Cancelled"):
                job.statuses = ["Cancelled"]
                return 204, None
            case "metrics" if job.id in self.late_metrics:
                self.late_metrics.remove(job.id)
                return 200, {"usage": {"status": "pending"}}
            case "metrics":
                seconds = self.job_seconds * (job.status != "Cancelled")
                return 200, {"usage": {"status": "complete", "qpu_charge_time_seconds": seconds}}
        return 409, {"error": {"message": "The job has ended", "code": 1306}}


class _Handler(BaseHTTPRequestHandler):
    def handle_any(self):
        address = urlsplit(self.path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        with self.server.turn:
            status, reply = self.server.stand_in.answer(
                self.command, address.path, parse_qs(address.query), body
            )
        if status == "drop":
            self.connection.shutdown(socket.SHUT_RDWR)
            return
        content = b"" if reply is None else json.dumps(reply).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = do_PATCH = do_DELETE = handle_any

    def log_message(self, *_):
        pass


@contextmanager
def running():
    stand_in = StandIn()
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.stand_in, server.turn = stand_in, threading.Lock()
        stand_in.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield stand_in
        finally:
            server.shutdown()
