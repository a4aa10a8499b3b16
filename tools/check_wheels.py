"""Fail unless the lock file resolves to wheels alone on each supported platform and Python."""

import subprocess
import sys
import tomllib
from itertools import product

from packaging import tags
from packaging.markers import Marker
from packaging.utils import parse_wheel_filename

VERSIONS = [(3, 11), (3, 12), (3, 13)]


def list_linux_tags(machine):
    return [
        f"manylinux1_{machine}",
        f"manylinux2014_{machine}",
        *(f"manylinux_2_{minor}_{machine}" for minor in range(5, 29)),
    ]


PLATFORMS = {
    ("win32", "Windows", "AMD64"): ["win_amd64"],
    ("darwin", "Darwin", "arm64"): list(tags.mac_platforms((13, 0), "arm64")),
    ("darwin", "Darwin", "x86_64"): list(tags.mac_platforms((13, 0), "x86_64")),
    ("linux", "Linux", "aarch64"): list_linux_tags("aarch64"),
    ("linux", "Linux", "x86_64"): list_linux_tags("x86_64"),
}


def find_missing_wheels(packages, platform, version):
    sys_platform, system, machine = platform
    environment = {
        "sys_platform": sys_platform,
        "platform_system": system,
        "platform_machine": machine,
        "os_name": "nt" if system == "Windows" else "posix",
        "python_version": "{}.{}".format(*version),
        "python_full_version": "{}.{}.9".format(*version),
    }
    interpreter, platforms = "cp{}{}".format(*version), PLATFORMS[platform]
    supported = {
        *tags.cpython_tags(version, [interpreter], platforms),
        *tags.compatible_tags(version, interpreter, platforms),
    }
    for package in packages:
        if "marker" not in package or Marker(package["marker"]).evaluate(environment):
            names = [wheel["url"].rpartition("/")[2] for wheel in package.get("wheels", [])]
            if not any(supported & parse_wheel_filename(name)[3] for name in names):
                yield f"{package['name']} has no wheel for {system} {machine}, {interpreter}"


if __name__ == "__main__":
    command = ["uv", "export", "--locked", "--no-emit-project", "--all-extras", "--format", "pylock.toml"]
    packages = tomllib.loads(subprocess.check_output(command, encoding="utf-8"))["packages"]
    missing = [line for case in product(PLATFORMS, VERSIONS) for line in find_missing_wheels(packages, *case)]
    print("\n".join(missing) or f"All {len(packages)} packages have wheels.")
    sys.exit(bool(missing))
