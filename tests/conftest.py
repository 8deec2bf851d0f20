import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

ROOT = Path(__file__).parent.parent

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def published():
    """The folder of real data with published answers, which is no part of this repository."""
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the published data sets (../shared/data) are absent")
    return folder


@pytest.fixture
def relfit(tmp_path):
    """Runs the command in the test's folder, and checks its exit code unless that is None."""

    def run(*arguments, code=0, env=None, **options):
        done = subprocess.run(
            [sys.executable, "-m", "relfit_cli", *map(str, arguments)],
            **{"cwd": tmp_path, "capture_output": True, "text": True, "timeout": 600, **options},
            env={**os.environ, **(env or {})},
        )
        assert code in (None, done.returncode), done.stderr
        assert "Traceback" not in str(done.stderr), done.stderr
        return done

    return run
