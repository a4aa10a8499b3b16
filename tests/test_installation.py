"""The editable install, and the Windows bundle's builder."""

import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import build_bundle
import pytest
from hatchling.builders.wheel import WheelBuilder

ROOT = Path(__file__).parents[1]


def test_editable_install_imports_from_chinese_directory_without_utf8_locale(tmp_path):
    checkout = tmp_path / "实验 一"
    for name in ["pyproject.toml", "README.md", "tools/hatch_build.py"]:
        (checkout / name).parent.mkdir(exist_ok=True)
        shutil.copy(ROOT / name, checkout / name)
    (checkout / "bplab").mkdir()
    (checkout / "bplab" / "__init__.py").write_bytes(b"origin = 'checkout'")
    (wheel,) = WheelBuilder(str(checkout)).build(directory=str(tmp_path), versions=["editable"])
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(tmp_path / "site")
    code = "import site; site.addsitedir('site'); import bplab; print(bplab.origin)"
    # LC_ALL sets the encoding of .pth files to ASCII, and PYTHONUTF8 keeps that of paths, as on Windows.
    environment = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "1"}
    output = subprocess.check_output([sys.executable, "-S", "-c", code], cwd=tmp_path, env=environment)
    assert output.strip() == b"checkout"


def write_files(directory, names):
    for name in names:
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_bytes(b"")


def test_bundle_launchers_are_gbk_with_crlf_and_set_the_language(tmp_path):
    build_bundle.write_launchers(tmp_path, "en")
    scripts = {path.name: path.read_bytes().decode("gbk") for path in tmp_path.rglob("*.cmd")}
    assert "请先解压" in scripts["start-lab.cmd"]
    assert "BPLAB_LANGUAGE=en\r\n" in scripts["activate.cmd"]
    assert all(text.count("\n") == text.count("\r\n") for text in scripts.values())


def test_bundle_omits_test_suites_and_build_records(tmp_path):
    expected = ["python/Lib/site-packages/pandas/testing.py", "python/python313.dll"]
    unused = [
        "python/Lib/site-packages/pandas/tests/a.py",
        "python/python313.pdb",
        "python/conda-meta/history",
    ]
    write_files(tmp_path, expected + unused)
    build_bundle.remove_unused_files(tmp_path)
    assert [name for name in expected + unused if (tmp_path / name).exists()] == expected


def test_bundle_archive_rejects_a_long_path(tmp_path):
    write_files(tmp_path / "bplab", ["x" * 150])
    with pytest.raises(ValueError, match="exceeds 140 characters"):
        build_bundle.write_archive(tmp_path / "bplab", tmp_path / "bundle.zip")


def test_bundle_builder_names_a_missing_program(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(ValueError, match="uv is not on the PATH"):
        build_bundle.build_bundle(tmp_path / "bundle.zip", "zh")
