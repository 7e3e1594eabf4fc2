"""Installs a package from `examples/` where only the processes that a test starts will find it."""

import os
import subprocess
import sys
from pathlib import Path

from tests.support.servers import ENVIRONMENT, VEDETTE, Server

EXAMPLES = Path(__file__).parents[2] / "examples"


class Installed:
    """The package is built into a wheel and installed under `folder`, which is also where its commands run.

    Nothing is downloaded, so whatever it needs beside Vedette must be in the dependency group `dev`.
    """

    def __init__(self, name, folder):
        self.folder, self._target = folder, folder / "installed"
        install = [sys.executable, "-m", "uv", "pip", "install", "--quiet", "--python", sys.executable]
        alone = ["--offline", "--no-cache", "--no-deps", "--no-build-isolation", "--target", self._target]
        subprocess.run([*install, *alone, EXAMPLES / name], check=True)
        paths = os.pathsep.join([ENVIRONMENT["PYTHONPATH"], str(self._target)])
        self.environment = {**ENVIRONMENT, "PYTHONPATH": paths}

    def run(self, program, *arguments):
        """Run `vedette`, `python` or one of the package's own commands, and return the finished process."""
        known = {"vedette": VEDETTE, "python": [sys.executable]}
        command = [*known.get(program, [self._target / "bin" / program]), *map(str, arguments)]
        return subprocess.run(command, env=self.environment, cwd=self.folder, capture_output=True, text=True)

    def output(self, program, *arguments):
        """Return what a command prints. It must succeed."""
        done = self.run(program, *arguments)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def server(self, settings=""):
        """Return a server that has the package and these settings. It is not started yet."""
        (config := self.folder / "vedette.toml").write_text(settings)
        return Server(self.folder / "data", "--config", config, environment=self.environment)
