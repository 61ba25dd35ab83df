"""Attributes that are checked as they are set, and cost nothing until then."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

from psxr.camera.units import check

T = TypeVar("T")


class Configurable:
    """Keeps those of its `Setting`s that were set."""

    __slots__ = ("_settings",)

    def __init__(self) -> None:
        self._settings: dict[str, Any] = {}  # Replaced and never changed, so copies can share it.

    def _setting_changed(self, name: str) -> None:
        """Called after each change."""


class Setting(Generic[T]):
    """A default, and the function that checks a value given its name. None is the default too."""

    def __init__(self, default: T, checked: Callable[[str, Any], T]) -> None:
        self._default, self._checked = default, checked

    def __set_name__(self, _owner: type, name: str) -> None:
        self._name = name

    def __get__(self, owner: Configurable | None, _type: type) -> T:
        value: Any = self if owner is None else owner._settings.get(self._name, self._default)
        return value  # type: ignore[no-any-return]

    def __set__(self, owner: Configurable, value: Any) -> None:
        value = self._default if value is None else self._checked(self._name, value)
        owner._settings = {**owner._settings, self._name: value}
        owner._setting_changed(self._name)


def number(default: float, low: float, high: float, label: str) -> Setting[float]:
    return Setting(default, lambda name, value: check(name, value, low, high, label))
