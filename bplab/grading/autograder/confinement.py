"""Confine this process: it writes only to its scratch directory, and reads only that and Python's files.

Every platform gets an audit hook, which sees what goes through Python's own modules. Where the operating
system has a mechanism, that applies as well, and also stops native code.
"""

import ctypes
import json
import os
import site
import sys
from contextlib import suppress
from pathlib import Path

from bplab.utils.files import DATA

LANDLOCK, LANDLOCK_FILES_ONLY, SEATBELT, AUDIT_HOOK = "landlock", "landlock-files", "seatbelt", "audit-hook"
MAX_FILE_BYTES = 100_000_000

# Shared libraries, fonts and hardware information that Python's extension modules load.
SYSTEM_PATHS = [
    *("/usr/lib", "/usr/lib64", "/lib", "/lib64", "/etc/ld.so.cache", "/etc/localtime", "/dev/urandom"),
    *("/usr/share/zoneinfo", "/usr/share/fonts", "/proc/cpuinfo", "/proc/meminfo", "/sys/devices/system/cpu"),
    *("/System/Library", "/Library/Fonts", "/private/var/db/dyld", "/private/var/db/timezone"),
]
WRITE_FLAGS = os.O_WRONLY | os.O_RDWR | os.O_APPEND | os.O_CREAT | os.O_TRUNC
READ_EVENTS = {"os.listdir", "os.scandir", "os.chdir"}
WRITE_EVENTS = {  # with the number of leading arguments that are paths
    **dict.fromkeys(
        ["os.remove", "os.rmdir", "os.mkdir", "os.chmod", "os.chown", "os.chflags", "os.utime"], 1
    ),
    **dict.fromkeys(["os.truncate", "os.setxattr", "os.removexattr", "shutil.rmtree", "sqlite3.connect"], 1),
    **dict.fromkeys(["os.rename", "os.link", "os.symlink", "_winapi.CopyFile2", "_winapi.CreateJunction"], 2),
    "_winapi.CreateFile": 1,
}
DENIED_EVENTS = (
    *("socket.connect", "socket.bind", "socket.send", "socket.getaddr", "socket.gethostby", "socket.getname"),
    *("subprocess.", "os.system", "os.exec", "os.fork", "os.spawn", "os.posix_spawn", "os.startfile"),
    *("_winapi.CreateProcess", "_winapi.TerminateProcess", "winreg.Create", "winreg.Delete", "winreg.Set"),
    "os.kill",
)


def confine_process(scratch_directory: str) -> str:
    """Confine the process, which must have one thread, and return the level that is in force."""
    writable, readable = [os.path.realpath(scratch_directory), os.devnull], list_readable_paths()
    level = AUDIT_HOOK
    if sys.platform != "win32":
        import resource

        resource.setrlimit(resource.RLIMIT_FSIZE, (MAX_FILE_BYTES, MAX_FILE_BYTES))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        with suppress(OSError, ValueError):  # the kernel lacks the mechanism
            level = (apply_seatbelt if sys.platform == "darwin" else apply_landlock)(readable, writable)
    add_audit_hook(readable, writable)
    return level


def list_readable_paths() -> list[str]:
    """Return the Python installation and bplab. A checkout's root, which holds teacher/, is left out."""
    paths = [sys.prefix, sys.base_prefix, *site.getsitepackages(), str(Path(__file__).parents[2]), str(DATA)]
    paths += [path for path in sys.path if path.endswith(("site-packages", "dist-packages"))]
    paths += [os.path.join(os.getenv("WINDIR", ""), "Fonts")] if sys.platform == "win32" else SYSTEM_PATHS
    return [os.path.realpath(path) for path in paths if os.path.exists(path)]


def apply_landlock(readable: list[str], writable: list[str]) -> str:
    from landlockpy import AccessFS, Ruleset, Scope

    read_access = AccessFS.READ_FILE | AccessFS.READ_DIR
    file_access = AccessFS.READ_FILE | AccessFS.WRITE_FILE | AccessFS.TRUNCATE
    directory_access = AccessFS.MAKE_DIR | AccessFS.MAKE_REG | AccessFS.REMOVE_DIR | AccessFS.REMOVE_FILE
    directory_access |= file_access | read_access | AccessFS.REFER
    with Ruleset(scoped=Scope.ABSTRACT_UNIX_SOCKET | Scope.SIGNAL) as ruleset:
        for path in readable:
            ruleset.allow_path(path, read_access if os.path.isdir(path) else AccessFS.READ_FILE)
        for path in writable:
            ruleset.allow_path(path, directory_access if os.path.isdir(path) else file_access)
        ruleset.restrict()
        return LANDLOCK if ruleset.handled_net else LANDLOCK_FILES_ONLY


def apply_seatbelt(readable: list[str], writable: list[str]) -> str:
    """Apply a profile by the call that `sandbox-exec` makes, so that the engine's cache can load first."""

    def format_paths(paths: list[str]) -> str:
        return " ".join(f"(subpath {json.dumps(path, ensure_ascii=False)})" for path in paths)

    profile = f"""(version 1) (allow default)
        (deny network* process-fork process-exec* file-write* file-read-data)
        (allow file-read-data {format_paths(readable + writable)})
        (allow file-write* {format_paths(writable)})"""
    error = ctypes.c_char_p()
    if ctypes.CDLL(None).sandbox_init(profile.encode(), ctypes.c_uint64(0), ctypes.byref(error)):
        raise OSError(error.value)
    return SEATBELT


def add_audit_hook(readable: list[str], writable: list[str]) -> None:
    def get_prefix(path: str) -> str:
        return os.path.join(os.path.normcase(os.path.realpath(path)), "")

    write_prefixes = tuple(map(get_prefix, writable))
    read_prefixes = write_prefixes + tuple(map(get_prefix, readable))

    def validate_path(path: object, prefixes: tuple[str, ...]) -> None:
        if isinstance(path, str | bytes | os.PathLike) and not get_prefix(os.fsdecode(path)).startswith(
            prefixes
        ):
            raise PermissionError(13, "Outside the grader's scratch directory", path)

    def audit_event(event: str, args: tuple) -> None:
        if event == "open":
            validate_path(args[0], write_prefixes if args[2] & WRITE_FLAGS else read_prefixes)
        elif event in READ_EVENTS:
            validate_path(args[0], read_prefixes)
        elif event in WRITE_EVENTS:
            for path in args[: WRITE_EVENTS[event]]:
                validate_path(path, write_prefixes)
        elif event.startswith(DENIED_EVENTS):
            raise PermissionError(13, f"The grader allows no network and no other processes ({event})")

    sys.addaudithook(audit_event)
