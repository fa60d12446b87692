"""Installing the last commit outside the checkout, as the manual says. It downloads several GB."""

import os
import sys
from pathlib import Path

import pytest

from stokehold_core import installation

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(("installer", "first", "second"), [("pip", "wheel", "git"), ("uv", "git", "wheel")])
def test_an_install_reaches_the_report(shell, tree, new_trace, checkout, tmp_path, installer, first, second):
    """The second origin must install the very files that ran, so the pipeline need not run twice."""
    (home := tmp_path / "my folder").mkdir()
    clone, scripts = home / "the clone", home / "the env/bin"
    shell(home, "git", "clone", checkout, clone)
    shell(home, sys.executable, "-m", "uv", "build", "--no-config", "--out-dir", home, clone)
    origins = {"wheel": next(home.glob("*.whl")), "git": f"git+{clone.as_uri()}"}
    shell(home, sys.executable, "-m", "venv", scripts.parent)
    ours = str(Path(sys.prefix) / "bin")
    path = [str(scripts), *(each for each in os.environ["PATH"].split(os.pathsep) if each != ours)]
    environment = os.environ | {"PATH": os.pathsep.join(path), "VIRTUAL_ENV": str(scripts.parent)}
    for name in ("PYTHONPATH", "PYTHONDONTWRITEBYTECODE"):
        environment.pop(name, None)

    def run(*command, folder=home):
        return shell(folder, *command, env=environment)

    def install(*arguments):
        pip = ["pip"] if installer == "pip" else [Path(ours, "uv"), "pip"]
        run(*pip, "install", *arguments)
        site = next(scripts.parent.glob("lib/*/site-packages"))
        files = ((name, *item) for name in installation.PACKAGES for item in tree(site / name).items())
        return {file for file in files if "__pycache__" not in file[1]}

    installed = install(origins[first])
    # These installers add packages that report usage, which the locked environment leaves out.
    script = 'stokehold doctor && stokehold init "my ship" --preset smoke && cd "my ship" && dvc repro'
    findings = run(*(trace := new_trace()).offline("sh", "-c", script)).stdout
    assert trace.beyond_loopback() == []
    assert "the env" in findings.splitlines()[0] and "MongoDB    db version" in findings
    assert (home / "my ship/reports/index.html").is_file()

    assert install("--force-reinstall", "--no-deps", origins[second]) == installed
    assert "Running stage" not in run("dvc", "repro", folder=home / "my ship").stdout
