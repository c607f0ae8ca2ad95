"""Finding a member of an enum."""

from __future__ import annotations

import enum
from typing import Any


def by_value(members: Any, value: Any) -> Any:
    for member in members:
        if (member is value) if isinstance(value, enum.Enum) else member.value == value:
            return member
    raise ValueError("the enum has no such value")


def by_name(members: Any, name: Any) -> Any:
    for member in members:
        if member.name == name:
            return member
    raise KeyError(name)
