import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

# Idle threads sleep, or they would spin on the cores that the other test processes need.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
# torch rounds differently on one thread, to which an earlier test's FAISS search may or may not have set it.
os.environ["MKL_NUM_THREADS"] = "1"

DATA = Path(os.environ.get("TERMKIN_DATA", Path(__file__).parents[2] / "shared" / "data"))


@pytest.fixture(scope="session", autouse=True)
def _own_cache(tmp_path_factory, worker_id):
    """Each run starts with an empty cache, which its workers share."""
    own = tmp_path_factory.getbasetemp()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TERMKIN_CACHE", str((own if worker_id == "master" else own.parent) / "termkin-cache"))
        yield


@pytest.fixture(scope="session")
def data():
    """The folder of public reference data, which is not part of the repository."""
    if not DATA.is_dir():
        pytest.skip("the reference data is absent; set TERMKIN_DATA to its folder")
    return DATA


@pytest.fixture(scope="session")
def termkin_command():
    """Run the real command, and check that it shows no traceback."""

    def run(*arguments, stdin=None, status=0):
        command = [sys.executable, "-m", "termkin", *map(str, arguments)]
        done = subprocess.run(command, input=stdin, capture_output=True, encoding="utf-8", check=False)
        assert "Traceback" not in done.stderr, done.stderr
        assert done.returncode == status, done.stderr
        return done

    return run
