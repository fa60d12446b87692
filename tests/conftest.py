import os
import sysconfig
from pathlib import Path

import pytest
from hypothesis import settings

import stokehold  # noqa: F401  (turns the libraries' calls home off before any test imports one)

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# Pipeline stages run the `stokehold` that the shell finds.
os.environ["PATH"] = sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"]


@pytest.fixture(scope="session")
def checkout():
    return Path(__file__).parents[1]
