import subprocess

import pytest


@pytest.fixture(scope="session")
def shell():
    """Run a command as a user would. It must succeed unless `ok` is False, and then it must fail."""

    def run(folder, *command, ok=True, **options):
        done = subprocess.run(list(map(str, command)), cwd=folder, capture_output=True, text=True, **options)
        assert (done.returncode == 0) == ok, done.stdout + done.stderr
        return done

    return run
