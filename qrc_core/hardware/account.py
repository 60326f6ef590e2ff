"""An IBM Quantum account: its instances, their devices, and what its errors mean."""

import logging
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple

from qiskit_ibm_runtime import IBMBackend, QiskitRuntimeService
from qiskit_ibm_runtime.accounts import AccountManager, AccountNotFoundError
from requests import PreparedRequest, RequestException, Response
from requests.adapters import HTTPAdapter

from qrc_core.checkpoints import Stopped
from qrc_core.hardware.journal import HardwareError

TIMEOUTS = (10.0, 60.0)  # seconds to connect, and to wait for an answer
_CAUSES = {
    401: "IBM does not accept the API key",
    403: "IBM denies this key access to the instance",
    429: "IBM is limiting the rate of requests",
}

# It announces each automatic choice of instance, which is made and shown here instead.
logging.getLogger("qiskit_ibm_runtime.qiskit_runtime_service").setLevel(logging.ERROR)


class Instance(NamedTuple):
    name: str
    crn: str
    plan: str
    is_free: bool


class Device(NamedTuple):
    name: str
    qubits: int
    queue_length: int
    status: str


@dataclass(frozen=True)
class Allowance:
    remaining: float | None  # None where the instance has no limit
    unit: str
    is_exhausted: bool

    def __str__(self) -> str:
        if self.is_exhausted:
            return "used up"
        return (
            "no limit set" if self.remaining is None else f"{self.remaining:,.0f} {self.unit} left"
        )

    def covers(self, seconds: float) -> bool:
        """Resource units cannot be compared with seconds, so only their end is noticed."""
        is_short = self.unit == "s" and self.remaining is not None and self.remaining < seconds
        return not (self.is_exhausted or is_short)


class Refusal(HardwareError):
    """A request to IBM that did not succeed."""

    def __init__(self, message: str, status: int | None, is_passing: bool) -> None:
        super().__init__(message)
        self.status, self.is_passing = status, is_passing


class _SendOnce(HTTPAdapter):
    """The client's own adapter repeats a POST after a 504, which can make six jobs of one."""

    def send(self, request: PreparedRequest, *args: Any, **options: Any) -> Response:
        options["timeout"] = TIMEOUTS
        return super().send(request, *args, **options)


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__cause__ or error.__context__


def _refusal(error: Exception, doing: str, safe: Callable[[str], str]) -> Refusal:
    """The client rewraps its errors, and only the innermost tell what happened."""
    status, is_passing, cause, detail = None, False, "IBM's client failed", repr(error)
    for inner in _causes(error):
        response = getattr(inner, "response", getattr(inner, "http_response", None))
        if isinstance(response, Response):
            status, detail = response.status_code, f"HTTP {response.status_code}: {response.text}"
            is_passing = status in (408, 429) or status >= 500
            is_login = response.url.endswith("/identity/token") and not is_passing
            other = "IBM's service failed" if is_passing else "IBM refused the request"
            cause = _CAUSES.get(401 if is_login else status, other)
            break
        if isinstance(inner, RequestException):
            is_passing, cause = True, "the connection to IBM failed"
            detail = type(inner).__name__
            break
    return Refusal(f"Could not {doing}: {cause} ({safe(detail)}).", status, is_passing)


class Account:
    """Holds a key in memory, and lets it into nothing but the client."""

    def __init__(self, **credentials: Any) -> None:
        self.kind = "pasted" if credentials else "saved"
        self._credentials, self._services = credentials, dict[str, QiskitRuntimeService]()
        self._key = credentials.get("token") or _saved_key()
        with self.asking("log in"):
            try:
                service = QiskitRuntimeService(**credentials)
            except Exception as error:
                if "No matching instances" not in str(error):
                    raise
                raise HardwareError(
                    "This account has no instance. Create one on the IBM Quantum Platform first."
                ) from None
            found = [
                Instance(
                    entry["name"], entry["crn"], entry["plan"], entry["pricing_type"] == "free"
                )
                for entry in service.instances()
            ]
        named = (service.active_account() or {}).get("instance")
        self.instances = sorted(found, key=lambda one: (one.crn != named, not one.is_free))

    @classmethod
    def saved(cls) -> "Account":
        """The account that Qiskit has saved on this machine, or that of ``QISKIT_IBM_TOKEN``."""
        return cls()

    @classmethod
    def from_key(cls, key: str) -> "Account":
        # Given an empty key, the client would quietly load the saved account.
        if not re.fullmatch(r"[!-~]{1,512}", key := key.strip()):
            raise HardwareError("An API key is one word of letters, digits, - and _.")
        url = os.environ.get("QISKIT_IBM_URL")
        return cls(channel="ibm_quantum_platform", token=key, url=url)

    @contextmanager
    def asking(self, doing: str) -> Iterator[None]:
        """Turns whatever the client raises into a ``Refusal`` that is safe to show and to log."""
        try:
            yield
        except (HardwareError, Stopped):
            raise
        except Exception as error:
            raise _refusal(error, doing, self.safe) from None

    def safe(self, text: str) -> str:
        """Text from IBM on one short line, without the key."""
        return " ".join(text.replace(self._key, "…").split())[:300]

    @property
    def crns(self) -> list[str]:
        return [instance.crn for instance in self.instances]

    def instance(self, name: str | None = None) -> Instance:
        """By name or CRN. The default is the one saved with the account, or else a free one."""
        matches = [one for one in self.instances if name in (None, one.name, one.crn)]
        if not matches:
            names = ", ".join(one.name for one in self.instances)
            raise HardwareError(f"This account has no instance {name}. It has: {names}.")
        if name and len(matches) > 1:
            raise HardwareError(f"Several instances are called {name}. Give the CRN of one.")
        return matches[0]

    def service(self, crn: str) -> QiskitRuntimeService:
        """A client that is tied to one instance, sends each request once, and never hangs."""
        if crn not in self._services:
            with self.asking("open the instance"):
                service = QiskitRuntimeService(**self._credentials, instance=self.instance(crn).crn)
            for scheme in ("https://", "http://"):
                service._get_api_client(crn)._session.mount(scheme, _SendOnce())
            self._services[crn] = service
        return self._services[crn]

    def devices(self, crn: str) -> list[Device]:
        """Those that are online first, then by the length of their queue."""
        with self.asking("list the backends"):  # the public backends() hides a 403 as an empty list
            listed = self.service(crn)._get_api_client(crn).list_backends()
            devices = [
                Device(one["name"], one["qubits"], one["queue_length"], one["status"]["name"])
                for one in listed
            ]
        if not devices:
            raise HardwareError(
                f"The instance {self.instance(crn).name} has no backends. Add some to it on the "
                "IBM Quantum Platform, or choose another instance."
            )
        return sorted(devices, key=lambda device: (device.status != "online", device.queue_length))

    def backend(self, crn: str, name: str) -> IBMBackend:
        """Without fractional gates, whose rzz does not take the angles of the feedback."""
        with self.asking(f"load {name}"):
            backend = self.service(crn).backend(name, use_fractional_gates=False)
            backend.target  # noqa: B018  fetches the calibration
        return backend

    def allowance(self, crn: str) -> Allowance:
        with self.asking("read the allowance"):
            usage = self.service(crn).usage()
        is_exhausted = bool(usage.get("usage_limit_reached"))
        if "usage_remaining_ru" in usage and "usage_remaining_seconds" not in usage:
            return Allowance(usage["usage_remaining_ru"], "resource units", is_exhausted)
        return Allowance(usage.get("usage_remaining_seconds"), "s", is_exhausted)


def _saved_key() -> str:
    try:
        return AccountManager.get().token
    except AccountNotFoundError:
        raise HardwareError(
            "No IBM Quantum account is saved on this machine. Set QISKIT_IBM_TOKEN, or call "
            "QiskitRuntimeService.save_account once. Rehearsals need no account."
        ) from None
