"""The system tests take too long for CI. Only script/test-system runs them."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

CACHE = os.environ.get("PWWD_SYSTEM_CACHE")
collect_ignore_glob = [] if CACHE else ["test_*.py"]


@pytest.fixture(scope="session")
def system_cache():
    """A folder outside the checkout that lasts from one run to the next."""
    return Path(CACHE)


@pytest.fixture(scope="session")
def installed(system_cache):
    """`installed(name, *requirements)` gives the `bin` folder of an environment that has them."""

    def installed(name, *requirements):
        folder, uv = system_cache / name, [sys.executable, "-m", "uv", "--quiet"]
        if not (folder / "bin" / "python").exists():
            subprocess.run([*uv, "venv", "--clear", "--python", sys.executable, folder], check=True)
        subprocess.run([*uv, "pip", "install", "--python", folder, *requirements], check=True)
        return folder / "bin"

    return installed
