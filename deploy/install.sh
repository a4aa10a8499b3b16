#!/bin/sh
# Installs or upgrades the hub, as root: deploy/install.sh [zh | en]. See docs/jupyterhub.md.
set -eu
language=${1:-zh}
case $language in
  zh) locale=zh_CN ;;
  en) locale=en ;;
  *) echo "The language must be zh or en, got $language." >&2; exit 2 ;;
esac
cd "$(dirname "$0")/.."
umask 022
chmod go-rwx .  # teacher/ and .git hold the solutions
groupadd --force bplab-students
groupadd --force bplab-teachers

# A Python that uv downloads is in root's home directory, where students cannot execute it.
UV_PROJECT_ENVIRONMENT=/opt/bplab uv sync --quiet --frozen --no-default-groups --group hub --no-editable \
  --reinstall-package bplab --compile-bytecode --link-mode copy --python "${PYTHON:-/usr/bin/python3}"
npm install --silent --global --prefix /opt/bplab configurable-http-proxy@4
install -D -m 644 /dev/stdin /opt/bplab/share/jupyter/lab/settings/overrides.json <<END
{"@jupyterlab/translation-extension:plugin": {"locale": "$locale"},
 "@jupyterlab/apputils-extension:notification": {"fetchNews": "false", "checkForUpdates": false}}
END
echo "$language" >/opt/bplab/etc/language
install -d -m 700 /srv/bplab
[ -e /srv/bplab/jupyterhub_config.py ] || install -m 600 deploy/jupyterhub_config.py /srv/bplab

echo "Compiling the kernels, by running the notebooks once..."
export PATH="/opt/bplab/bin:$PATH" NUMBA_CACHE_DIR=/opt/bplab/cache
lab_directory=$(mktemp -d)
trap 'rm -r "$lab_directory"' EXIT
bplab start "$lab_directory" >/dev/null
jupyter execute --allow-errors "$lab_directory"/*.ipynb
chmod -R go-w,a+rX /opt/bplab
echo "Installed in /opt/bplab. The configuration is /srv/bplab/jupyterhub_config.py."
