"""Build the portable Windows bundle: one zip with Python and the wheels of uv.lock.

    uv run python tools/build_bundle.py [--language en] [--out bplab-windows.zip]

It runs on Linux or Windows, needs uv and micromamba on the PATH, and executes no Windows program.
"""

import argparse
import json
import shutil
import subprocess
import sys
import zipfile
from importlib.metadata import Distribution
from pathlib import Path
from tempfile import TemporaryDirectory

PROJECT = Path(__file__).resolve().parents[1]
TEMPLATES = PROJECT / "tools" / "bundle"
PYTHON_VERSION = "3.13"
SITE_PACKAGES = "python/Lib/site-packages"
MAX_MEGABYTES = 350
MAX_PATH_LENGTH = 140  # inside the zip, which leaves 118 of Windows' 260 for the destination directory
LOCALES = {"zh": "zh_CN", "en": "en"}
# An installer's .exe launchers hold an absolute path, so each command is a batch file that runs a module.
COMMAND_MODULES = {"bplab": "bplab", "jupyter": "jupyter", "jupyter-lab": "jupyterlab", "pip": "pip"}
UNUSED_PATTERNS = [
    # Build files, debug symbols, and scripts or records that hold this computer's paths.
    "python/**/*.pdb",
    "python/**/__pycache__",
    "python/bin",
    "python/conda-meta",
    "python/Library/include",
    "python/Library/lib/*.lib",
    "python/Library/lib/pkgconfig",
    "python/Scripts/*",
    f"{SITE_PACKAGES}/bin",
    f"{SITE_PACKAGES}/Scripts",
    f"{SITE_PACKAGES}/bplab-*/direct_url.json",
    # Test suites, and type stubs of packages that are not here: the longest paths, and 40% of the files.
    f"{SITE_PACKAGES}/jedi/third_party/django-stubs",
    f"{SITE_PACKAGES}/jedi/third_party/typeshed/stubs/*",
    f"{SITE_PACKAGES}/jupyterlab/galata",
    *(f"{SITE_PACKAGES}/{name}/tests" for name in ("matplotlib", "numba", "pandas")),
    f"{SITE_PACKAGES}/sympy/**/tests",
]
LICENSE_INDEX_HEADER = """\
Third-party software in this bundle: name and version | declared licence | origin | licence files.
pypandoc_binary holds pandoc, under the GPL, version 2 or later. Its notice is
python/Lib/site-packages/pypandoc/files/COPYRIGHT.txt, and its source is at https://github.com/jgm/pandoc.
JupyterLab lists the licences of its JavaScript under Help > Licenses.
Those of MathJax and the other files that bplab includes are in python/Lib/site-packages/bplab/static.
"""


def run_command(*arguments: str | Path) -> None:
    subprocess.run(arguments, cwd=PROJECT, check=True, stdout=subprocess.DEVNULL)


def install_python(bundle: Path) -> None:
    """Install conda-forge's Python, which includes the Visual C++ runtime that Numba needs."""
    source = ["--platform", "win-64", "--override-channels", "--channel", "conda-forge"]
    packages = [f"python={PYTHON_VERSION}", "pip"]
    run_command("micromamba", "create", "--yes", "--prefix", bundle / "python", *source, *packages)


def install_wheels(bundle: Path, build_directory: Path) -> None:
    """Install the locked Windows wheels, and bplab's own, which does not include teacher/."""
    requirements = build_directory / "requirements.txt"
    selection = ["--no-default-groups", "--group", "bundle", "--no-emit-project"]
    run_command("uv", "export", "--quiet", "--frozen", *selection, "--output-file", requirements)
    run_command("uv", "build", "--quiet", "--wheel", "--out-dir", build_directory)
    install = [
        *("uv", "pip", "install", "--quiet", "--no-deps", "--only-binary", ":all:"),
        *("--python", sys.executable, "--python-version", PYTHON_VERSION),
        *("--python-platform", "x86_64-pc-windows-msvc", "--target", bundle / SITE_PACKAGES),
    ]
    run_command(*install, "--requirements", requirements, *build_directory.glob("*.whl"))
    for name in ("etc", "share"):  # --target puts data files beside the packages; Jupyter reads sys.prefix
        shutil.copytree(bundle / SITE_PACKAGES / name, bundle / "python" / name, dirs_exist_ok=True)
        shutil.rmtree(bundle / SITE_PACKAGES / name)


def write_licenses(bundle: Path) -> None:
    """Copy the conda packages' licence files, and index them with those that the wheels installed."""
    directory = bundle / "licenses"
    directory.mkdir()
    rows = []
    for path in bundle.glob("python/conda-meta/*.json"):
        package = json.loads(path.read_bytes())
        name = package["name"]
        source = Path(package["extracted_package_dir"], "info", "licenses")
        location = "none in the package"
        if source.is_dir():
            shutil.copytree(source, directory / name)
            location = f"licenses/{name}"
        origin = f"https://anaconda.org/conda-forge/{name}"
        rows.append(f"{name} {package['version']} | {package['license']} | {origin} | {location}")
    for path in (bundle / SITE_PACKAGES).glob("*.dist-info"):
        metadata = Distribution.at(path).metadata
        classifiers = [c for c in metadata.get_all("Classifier", []) if c.startswith("License ::")]
        declarations = [metadata.get("License-Expression"), *classifiers, metadata.get("License")]
        declaration = next(filter(None, declarations), "see its files").splitlines()[0].rpartition(":: ")[2]
        name, location = metadata["Name"], path.relative_to(bundle).as_posix()
        if name != "bplab":
            origin = f"https://pypi.org/project/{name}"
            rows.append(f"{name} {metadata['Version']} | {declaration} | {origin} | {location}")
    lines = [LICENSE_INDEX_HEADER, *sorted(rows, key=str.lower), ""]
    (directory / "index.txt").write_text("\n".join(lines), encoding="utf-8", newline="\r\n")


def remove_unused_files(bundle: Path) -> None:
    for pattern in UNUSED_PATTERNS:
        for path in list(bundle.glob(pattern)):
            if path.is_dir():
                shutil.rmtree(path)
            else:
                path.unlink()


def write_launchers(bundle: Path, language: str) -> None:
    """Write the batch files and README.txt. cmd.exe needs CRLF, and reads GBK on a Chinese system."""
    (bundle / "python" / "Scripts").mkdir(parents=True, exist_ok=True)
    for name in ("start-lab.cmd", "open-prompt.cmd", "python/activate.cmd", "README.txt"):
        text = (TEMPLATES / Path(name).name).read_text(encoding="utf-8").replace("{language}", language)
        encoding = "gbk" if name.endswith(".cmd") else "utf-8-sig"
        (bundle / name).write_text(text, encoding=encoding, newline="\r\n")
    for command, module in COMMAND_MODULES.items():
        text = f'@"%~dp0..\\python.exe" -P -m {module} %*\n'
        (bundle / "python" / "Scripts" / f"{command}.cmd").write_text(text, encoding="ascii", newline="\r\n")


def write_jupyter_settings(bundle: Path, language: str) -> None:
    """Set JupyterLab's language, and turn off the features that use the network."""
    files = {
        "share/jupyter/lab/settings/overrides.json": {
            "@jupyterlab/translation-extension:plugin": {"locale": LOCALES[language]},
            "@jupyterlab/apputils-extension:notification": {"fetchNews": "false", "checkForUpdates": False},
        },
        "etc/jupyter/labconfig/page_config.json": {"buildCheck": False},
        "etc/jupyter/jupyter_server_config.json": {
            "LabApp": {"extension_manager": "readonly"},
            "ServerApp": {"ip": "127.0.0.1", "jpserver_extensions": {"jupyter_lsp": False}},
        },
    }
    for name, settings in files.items():
        path = bundle / "python" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(settings, indent=2), encoding="utf-8")


def write_archive(bundle: Path, archive_path: Path) -> None:
    """Zip `bundle` as one top-level directory. Raise ValueError if a path or the size exceeds its limit."""
    names = [path.relative_to(bundle.parent).as_posix() for path in sorted(bundle.rglob("*"))]
    longest_name = max(names, key=len)
    if len(longest_name) > MAX_PATH_LENGTH:
        raise ValueError(f"{longest_name} exceeds {MAX_PATH_LENGTH} characters: add it to UNUSED_PATTERNS.")
    with zipfile.ZipFile(archive_path, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
        for name in names:
            archive.write(bundle.parent / name, name)
    megabytes = archive_path.stat().st_size / 1e6
    if megabytes > MAX_MEGABYTES:
        raise ValueError(f"The zip is {megabytes:.0f} MB, above the limit of {MAX_MEGABYTES} MB.")
    print(f"{megabytes:.0f} MB, {len(names)} entries, paths of up to {len(longest_name)} characters")


def build_bundle(output_path: Path, language: str) -> None:
    for program in ("uv", "micromamba"):
        if not shutil.which(program):
            raise ValueError(f"{program} is not on the PATH: see docs/installation.md.")
    output_path.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory() as name:
        build_directory = Path(name)
        bundle = build_directory / "bplab"
        print("Installing Python and the wheels...", flush=True)
        install_python(bundle)
        install_wheels(bundle, build_directory)
        write_licenses(bundle)
        remove_unused_files(bundle)
        write_launchers(bundle, language)
        write_jupyter_settings(bundle, language)
        print("Compressing...", flush=True)
        write_archive(bundle, build_directory / "bundle.zip")
        shutil.move(build_directory / "bundle.zip", output_path)
    print(f"Wrote {output_path}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Build the portable Windows bundle.")
    parser.add_argument("--language", choices=LOCALES, default="zh", help="default: %(default)s")
    parser.add_argument("--out", type=Path, default="dist/bplab-windows.zip", help="default: %(default)s")
    args = parser.parse_args()
    try:
        build_bundle(args.out, args.language)
    except (ValueError, OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"build_bundle: {error}")
