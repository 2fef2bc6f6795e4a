"""Unix MicroPython for the virtual board and the tests, from conda-forge on first use."""

import functools
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import platformdirs

from tinybayes_board.errors import BoardError

# The one build that the tests have run on. The runtime relies on how it lays out its objects.
VERSION, BUILD_NUMBER = "1.29.0", 0


@functools.cache
def find() -> Path | None:
    """The interpreter, or None where no build can be had: on Windows, say, or offline.

    TINYBAYES_MICROPYTHON names another interpreter, or is `none` to do without.
    """
    chosen = os.environ.get("TINYBAYES_MICROPYTHON")
    if chosen == "none":
        return None
    if chosen:
        if not (found := shutil.which(chosen)):
            raise BoardError(f"TINYBAYES_MICROPYTHON is {chosen!r}, which is not a program")
        return Path(found).absolute()
    if sys.platform == "win32":
        return None  # Its MicroPython port cannot poll standard input.
    prefix = platformdirs.user_cache_path("tinybayes") / f"micropython-{VERSION}"
    if not prefix.exists():
        install(prefix)
    return prefix / "bin" / "micropython" if prefix.exists() else None


def install(prefix: Path) -> None:
    """Create `prefix` whole, by one rename, or not at all. Of several first users, one wins."""
    print(f"Fetching MicroPython {VERSION} for the virtual board, once.", file=sys.stderr)
    prefix.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=prefix.parent) as folder:
        scratch = os.path.join(folder, "prefix")
        places = ["--root-prefix", folder, "--prefix", scratch, "--relocate-prefix", str(prefix)]
        channel = ["--override-channels", "--channel", "conda-forge"]
        package = f"micropython=={VERSION}=*_{BUILD_NUMBER}"
        try:
            subprocess.run(
                [micromamba(), "create", "--yes", *channel, *places, package],
                env=os.environ | {"HOME": folder},  # Or it lists `scratch` among the user's own.
                capture_output=True,
                text=True,
                check=True,
            )
            os.rename(scratch, prefix)
        except Exception as error:  # ensureconda's errors share no narrower base.
            if not prefix.exists():
                said = error.stderr if isinstance(error, subprocess.CalledProcessError) else error
                cause = str(said).strip().partition("\n")[0]
                print(f"MicroPython could not be set up: {cause}", file=sys.stderr)


def micromamba() -> str:
    """The user's own, or else one that is downloaded now."""
    from ensureconda import api, installer

    installer.RETRY_TIME_BUDGET_SEC = 0  # Offline, every command would wait for a minute.
    return str(api.ensureconda(mamba=False, conda=False, conda_exe=False))
