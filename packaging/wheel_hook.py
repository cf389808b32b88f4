"""Puts the wholecall binary into the wheel, as a command.

The release build names a binary in WHEEL_BINARY, and its platform in WHEEL_PLATFORM.
Otherwise, as when pip installs a clone, one is built for this machine.
"""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class BinaryHook(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if "WHEEL_BINARY" in os.environ:
            binary = Path(os.environ["WHEEL_BINARY"])
            build_data["tag"] = "py3-none-" + os.environ["WHEEL_PLATFORM"]
        else:
            self.scratch = tempfile.TemporaryDirectory()  # it is removed when this process ends
            binary = build(self.root, Path(self.scratch.name))
            build_data["infer_tag"] = True
        build_data["pure_python"] = False
        build_data["shared_scripts"] = {str(binary): binary.name}


def build(source: str, folder: Path) -> Path:
    go = shutil.which("go")
    if go is None:
        raise SystemExit("Building wholecall needs Go on the PATH. Install Go, or install a wheel from the release build.")
    env = {**os.environ, "CGO_ENABLED": "0", "GOOS": "", "GOARCH": ""}
    subprocess.run([go, "build", "-trimpath", "-ldflags=-s -w", "-o", folder, "./cmd/wholecall"], cwd=source, env=env, check=True)
    return next(folder.iterdir())
