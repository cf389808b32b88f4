"""Makes the wheel and the npm package that carry one binary. The release build runs this for each platform."""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

SOURCE = Path(__file__).resolve().parent.parent

# Each of Go's platforms has a wheel tag, and npm's names for its system and processor.
# The Linux binary is static, so it runs with either C library. Go needs macOS 12.
PLATFORMS = {
    "linux/amd64": ("manylinux2014_x86_64.musllinux_1_1_x86_64", "linux", "x64"),
    "linux/arm64": ("manylinux2014_aarch64.musllinux_1_1_aarch64", "linux", "arm64"),
    "darwin/amd64": ("macosx_12_0_x86_64", "darwin", "x64"),
    "darwin/arm64": ("macosx_12_0_arm64", "darwin", "arm64"),
    "windows/amd64": ("win_amd64", "win32", "x64"),
    "windows/arm64": ("win_arm64", "win32", "arm64"),
}


def pack_wheel(binary: Path, tag: str, out: Path) -> None:
    """The wheel takes its version from git, since Python's rules for versions are its own."""
    env = {**os.environ, "WHEEL_BINARY": str(binary), "WHEEL_PLATFORM": tag}
    subprocess.run([sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", "--wheel-dir", out, SOURCE], env=env, check=True)


def pack_npm(binary: Path, system: str, processor: str, version: str, out: Path) -> None:
    """The package's command is the binary itself, so no Node process stands between it and a signal."""
    manifest = {
        "name": f"wholecall-{system}-{processor}",
        "version": version,
        "description": "Proxy that delivers LLM tool calls whole and once, or not at all",
        "license": "Apache-2.0",
        "os": [system],
        "cpu": [processor],
        "bin": {"wholecall": binary.name},
        "preferUnplugged": True,  # Yarn would otherwise keep it in a zip file, where it cannot run
    }
    with tempfile.TemporaryDirectory() as folder:
        for file in (binary, SOURCE / "LICENSE", SOURCE / "README.md"):
            shutil.copy(file, folder)
        Path(folder, "package.json").write_text(json.dumps(manifest, indent=2))
        subprocess.run([shutil.which("npm") or "npm", "pack", "--loglevel=error", "--pack-destination", out], cwd=folder, check=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("platform", choices=PLATFORMS)
    parser.add_argument("version")
    parser.add_argument("out", type=Path, help="folder to leave the packages in")
    args = parser.parse_args()
    tag, system, processor = PLATFORMS[args.platform]
    pack_wheel(args.binary.resolve(), tag, args.out.resolve())
    pack_npm(args.binary.resolve(), system, processor, args.version, args.out.resolve())


if __name__ == "__main__":
    main()
