"""Installing gpuyard's own code on a node."""

import base64
import compileall
import io
import zipfile
from pathlib import Path

from .changes import Changes
from .system import read, write

HOME = Path("/usr/local/lib/gpuyard")


def converge(archive: str, changes: Changes) -> None:
    """Make the installed sources equal those in a base64 zip."""
    with zipfile.ZipFile(io.BytesIO(base64.b64decode(archive))) as source:
        wanted = {HOME / name: source.read(name).decode() for name in source.namelist()}
    stale = [path for path, text in wanted.items() if read(path) != text]
    surplus = [path for path in HOME.rglob("*.py") if path not in wanted]

    def install() -> None:
        for path in stale:
            write(path, wanted[path])
            compileall.compile_file(path, quiet=1, force=True)  # users cannot write the bytecode themselves
        for path in surplus:
            path.unlink()

    if stale or surplus:
        changes.do(f"{HOME}: {len(stale + surplus)} files", install)
