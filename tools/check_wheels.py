"""Fail unless the lock file has wheels for each supported platform and Python, and a small default set."""

import subprocess
import sys
import tomllib
from itertools import product

from packaging import tags
from packaging.markers import Marker
from packaging.utils import parse_wheel_filename

VERSIONS = [(3, 11), (3, 12), (3, 13), (3, 14), (3, 15)]
WINDOWS = ("win32", "Windows", "AMD64")
INTEL_MAC = ("darwin", "Darwin", "x86_64")
LAST_INTEL_MAC_VERSION = (3, 13)  # Numba has no wheel there for later ones
MAX_WINDOWS_MEGABYTES = 240


def list_linux_tags(machine):
    return [
        f"manylinux1_{machine}",
        f"manylinux2014_{machine}",
        *(f"manylinux_2_{minor}_{machine}" for minor in range(5, 29)),
    ]


PLATFORMS = {
    WINDOWS: ["win_amd64"],
    ("darwin", "Darwin", "arm64"): list(tags.mac_platforms((13, 0), "arm64")),
    INTEL_MAC: list(tags.mac_platforms((13, 0), "x86_64")),
    ("linux", "Linux", "aarch64"): list_linux_tags("aarch64"),
    ("linux", "Linux", "x86_64"): list_linux_tags("x86_64"),
}


def select_wheels(packages, platform, version):
    """Return each required package's wheel by the package's name, or None if it has no compatible one."""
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
    selected = {}
    for package in packages:
        if "marker" not in package or Marker(package["marker"]).evaluate(environment):
            wheels = (wheel for wheel in package.get("wheels", []) if supported & parse_tags(wheel["url"]))
            selected[package["name"]] = next(wheels, None)
    return selected


def parse_tags(url):
    return parse_wheel_filename(url.rpartition("/")[2])[3]


def export_packages(*options):
    command = ["uv", "export", "--quiet", "--locked", "--no-emit-project", "--format", "pylock.toml"]
    return tomllib.loads(subprocess.check_output([*command, *options], encoding="utf-8"))["packages"]


if __name__ == "__main__":
    packages = export_packages("--group", "dev", "--group", "bundle")
    errors = [
        "{} has no wheel for {} {}, Python {}.{}".format(name, *platform[1:], *version)
        for platform, version in product(PLATFORMS, VERSIONS)
        if platform != INTEL_MAC or version <= LAST_INTEL_MAC_VERSION
        for name, wheel in select_wheels(packages, platform, version).items()
        if wheel is None
    ]
    if errors:
        sys.exit("\n".join(errors))
    print(f"All {len(packages)} packages have wheels.")
    default_packages = export_packages("--no-dev")
    for version in VERSIONS:
        wheels = select_wheels(default_packages, WINDOWS, version).values()
        megabytes = sum(wheel["size"] for wheel in wheels) / 1e6
        print("Windows, Python {}.{}: {} wheels, {:.1f} MB".format(*version, len(wheels), megabytes))
        if megabytes > MAX_WINDOWS_MEGABYTES:
            sys.exit(f"The default install exceeds {MAX_WINDOWS_MEGABYTES} MB.")
