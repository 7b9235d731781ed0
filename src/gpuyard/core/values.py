"""Reading the plain values that people write in YAML and INI files."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import Any

from .errors import Refusal

_UNITS = {"": 1, "k": 2**10, "m": 2**20, "g": 2**30, "t": 2**40}


def whole_number(value: object, what: str) -> int:
    if not isinstance(value, bool) and re.fullmatch(r"[0-9]{1,12}", str(value).strip()):
        return int(str(value).strip())
    raise Refusal(f"{what} must be a whole number, 0 or more, and is {value!r}.")


def boolean(value: object, what: str) -> bool:
    word = str(value).strip().lower()
    if word not in ("true", "yes", "on", "1", "false", "no", "off", "0"):
        raise Refusal(f"{what} must be true or false, and is {value!r}.")
    return word in ("true", "yes", "on", "1")


def mapping(value: object, what: str) -> Mapping[Any, Any]:
    if not isinstance(value, Mapping):
        raise Refusal(f"{what} must be a mapping, as in {{key: value}}, and is {value!r}.")
    return value


def sequence(value: object, what: str) -> Sequence[Any]:
    if isinstance(value, str) or not isinstance(value, Sequence):
        raise Refusal(f"{what} must be a list, and is {value!r}.")
    return value


def slurm_name(value: object, what: str) -> str:
    """A name that can stand bare in a Slurm file or command."""
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,62}", str(value)) or str(value).upper() in ("ALL", "DEFAULT"):
        raise Refusal(f"{what} cannot be {value!r}. Use letters, digits, '-' and '_'.")
    return str(value)


def size(value: object, what: str, least_unit: str = "") -> int:
    """Bytes, from `10G`, `10GB`, `10 GiB` or `512m`: every unit is a power of 1024, as in Slurm and Docker."""
    match = re.fullmatch(r"([0-9]{1,18}(?:\.[0-9]{1,18})?)\s*(?:([kmgt])i?)?b?", str(value).strip().lower())
    if match is None or _UNITS[match[2] or ""] < _UNITS[least_unit]:
        raise Refusal(f"{what} must be a size with its unit, such as 10G, and is {value!r}.")
    return math.ceil(float(match[1]) * _UNITS[match[2] or ""])


def mebibytes(value: object, what: str) -> int:
    """A bare number is refused: it is bytes to Docker and MiB to Slurm."""
    return math.ceil(size(value, what, least_unit="m") / _UNITS["m"])


def seconds(value: object, what: str) -> int:
    match = re.fullmatch(r"([0-9]{1,6}) ?(s|m|min|h|d)", str(value).strip().lower())
    if match is None:
        raise Refusal(f"{what} must be a time with its unit, such as 90s, 30m, 2h or 1d, and is {value!r}.")
    return int(match[1]) * {"s": 1, "m": 60, "h": 3600, "d": 86400}[match[2][0]]
