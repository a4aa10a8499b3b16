"""JupyterHub for one class, with a Unix account for each user. See docs/jupyterhub.md."""

import os
import pwd
import shutil
from pathlib import Path

CPU_LIMIT = 1  # cores for one student's sweeps
PROCESS_MEMORY_KILOBYTES = 3_000_000  # an allocation above this raises MemoryError in that kernel alone
START_SCRIPT = f"""
umask 027
ulimit -d {PROCESS_MEMORY_KILOBYTES}
bplab start ~/lab --language "$BPLAB_LANGUAGE" >/dev/null
exec jupyterhub-singleuser "$@"
"""


def restrict_home_directory(spawner):
    """Let only the owner and the teachers read the home directory. New files inherit its group."""
    home_directory = pwd.getpwnam(spawner.user.name).pw_dir
    shutil.chown(home_directory, group="bplab-teachers")
    os.chmod(home_directory, 0o2750)


c = get_config()  # noqa: F821
c.JupyterHub.bind_url = "http://127.0.0.1:8000"  # listen on the network only with TLS
c.JupyterHub.authenticator_class = "pam"
c.PAMAuthenticator.allowed_groups = {"bplab-students", "bplab-teachers"}
c.Authenticator.allow_existing_users = False  # removal from the group ends a user's logins
c.JupyterHub.concurrent_spawn_limit = 0  # a whole class logs in at once

c.Spawner.pre_spawn_hook = restrict_home_directory
c.Spawner.cmd = ["/bin/sh", "-c", START_SCRIPT, "start-server"]
c.Spawner.http_timeout = 300
c.Spawner.default_url = "/lab/tree/lab"
c.Spawner.disable_user_config = True
c.Spawner.args = [
    "--KernelManager.transport=ipc",  # any local user can subscribe to a kernel's outputs over TCP
    "--MappingKernelManager.cull_idle_timeout=3600",
    "--LabApp.extension_manager=readonly",
]
c.Spawner.environment = {
    "PATH": "/opt/bplab/bin:/usr/local/bin:/usr/bin:/bin",
    "BPLAB_LANGUAGE": Path("/opt/bplab/etc/language").read_text(encoding="ascii").strip(),
    "NUMBA_CACHE_DIR": "/opt/bplab/cache",  # read-only; other kernels go to each student's own cache
    "LOKY_MAX_CPU_COUNT": str(CPU_LIMIT),
    "OPENBLAS_NUM_THREADS": "1",
}
