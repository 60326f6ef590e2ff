"""A page's connection to IBM Quantum: whose account it may use, and the pickers that follow."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import panel_material_ui as pmui
import param

from dashboard import access, controls
from dashboard.components import Note, stack
from qrc_core import hardware

if TYPE_CHECKING:
    from dashboard.session import Session
    from qrc_core.hardware import Account
    from qrc_core.hardware.account import Device

NOT_OWNER = "This machine's account opens only through the owner link that the server printed."
NOT_SECURE = "A key is not taken over plain HTTP from another machine. Use HTTPS, or rehearse."


def _connect(key: str | None) -> Account:
    return hardware.Account.saved() if key is None else hardware.Account.from_key(key)


class Connection(param.Parameterized):
    """The only place where a page holds an account. Jobs ask for it and keep nothing of it."""

    serial = param.Integer(0, doc="Counts changes of the account.")
    devices = param.Dict({}, doc="The chosen instance's backends, by label.")

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session, self._own = session, session.state.sections["hardware"]
        self.visitor = access.visitor()
        self.account: Account | None = None
        self._job, self._refusal = session.new_job(_connect), ""
        self._status = Note()
        self._saved = controls.button("Use this machine's account", self.use_saved)
        self._entry = stack(self._saved)
        if self.visitor.is_secure:
            self._entry.append(access.KeyField(self.use_key))
        self._pickers = stack(styles={"gap": "4px"})

    def use_saved(self) -> None:
        self._start(None, "" if self.visitor.is_owner else NOT_OWNER)

    def use_key(self, key: str) -> None:
        self._start(key, "" if self.visitor.is_secure else NOT_SECURE)

    def _start(self, key: str | None, refusal: str) -> None:
        self._refusal = refusal
        if not refusal:
            self._job.start(key)
        self._session.sync()

    def forget(self) -> None:
        self._job.stop()
        self._job.value = self.account = None

    def _disconnect(self) -> None:
        self.forget()
        self.param.update(serial=self.serial + 1, devices={})
        self._session.sync()

    def list_devices(self, serial: int, crn: str) -> list[Device] | None:
        account = self.account
        return account.devices(crn) if account and crn in account.crns else None

    def offer(self, devices: list[Device] | None) -> None:
        self.devices = {
            f"{one.name} · {one.queue_length:,} queued"
            if one.status == "online"
            else f"{one.name} · {one.status}": one.name
            for one in devices or ()
        }
        if self._own.device not in self.devices.values():
            self._own.device = next(iter(self.devices.values()), "")

    def _instances(self) -> dict[str, str]:
        found = self.account.instances if self.account else []
        names = [one.name for one in found]
        return {
            f"{one.name} · {one.plan}"
            + f" · {one.crn[-10:-2]}" * (names.count(one.name) > 1): one.crn
            for one in found
        }

    def sync(self) -> None:
        if self._job.value:
            self.account, self._job.value = self._job.value, None
            self._own.param.update(instance=self.account.instance().crn, device="")
            self.serial += 1
            self._pickers.objects = self._pickers.objects or self._build_pickers()
        if self._job.running:
            text, tone = "Connecting…", "plain"
        elif problem := self._refusal or self._job.error:
            text, tone = problem, "error"
        else:
            hint = "A key stays in the server's memory while this page or its run lasts."
            hints = [NOT_OWNER] * (not self.visitor.is_owner)
            text, tone = " ".join([*hints, hint if self.visitor.is_secure else NOT_SECURE]), "plain"
        self._status.param.update(text="" if self.account else text, tone=tone)
        self._saved.visible = self.visitor.is_owner
        self._entry.visible, self._pickers.visible = not self.account, bool(self.account)

    def _build_pickers(self) -> list[pmui.Select]:
        fields = self._own.param
        return [
            controls.select(fields.instance, self._instances, options_follow=self.param.serial),
            controls.select(fields.device, lambda: self.devices, options_follow=self.param.devices),
            controls.number(fields.cap),
            controls.switch(fields.session),
            controls.button("Disconnect", self._disconnect, variant="text"),
        ]

    def layout(self) -> Any:
        return stack(self._entry, self._status, self._pickers, styles={"gap": "6px"})
