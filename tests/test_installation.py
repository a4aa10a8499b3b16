"""The editable install, the Windows bundle's builder and the hub's configuration."""

import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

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
