"""Caches of plans, which keep no simulator alive."""

from typing import Any, TypeVar
from weakref import WeakValueDictionary

from ._device import Device

# A cache is emptied at this size. Programs stay, so a plan is quick to make again.
MAX_PLANS = 4096

Plan = TypeVar("Plan")


class Plans(dict[tuple[Any, ...], Plan]):
    """Each key starts with a backend."""

    def __init__(self) -> None:
        _caches[id(self)] = self

    def find(self, key: tuple[Any, ...]) -> Plan | None:
        try:
            return self.get(key)
        except TypeError:  # An option is unhashable, and the checks of a new plan say which.
            return None

    def remember(self, key: tuple[Any, ...], plan: Plan) -> None:
        if len(self) >= MAX_PLANS:
            self.clear()
        self[key] = plan


_caches: WeakValueDictionary[int, Plans[Any]] = WeakValueDictionary()


def forget_device(device: Device) -> None:
    # Other threads may be adding to either, so this walks over copies.
    for reference in _caches.valuerefs():
        plans: dict[tuple[Any, ...], Any] = reference() or {}
        for key in list(plans):
            if key[0].device is device:
                plans.pop(key, None)
