"""The filter through which the users role learns where homes are shared."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "src"))

from collections.abc import Callable
from typing import Any

from ansible.errors import AnsibleFilterError

from gpuyard.core.errors import Refusal
from gpuyard.core.storage import parse_shares


def shared_homes(shares: object, server: str | None) -> dict[str, str | None]:
    """The `path` of the share that holds homes, and its `server` if that is one of ours."""
    try:
        found = next((each for each in parse_shares(shares) if each.homes), None)
    except Refusal as error:
        raise AnsibleFilterError(str(error)) from None
    return {"path": found.path if found else None, "server": server if found and found.served else None}


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"gpuyard_shared_homes": shared_homes}
