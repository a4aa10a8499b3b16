"""`bplab start`, in the checkout and from a wheel."""

import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from hatchling.builders.wheel import WheelBuilder
from students import edit_source, save_notebook

from bplab.cli import main
from bplab.i18n import find_language, use_language
from bplab.utils.files import NOTEBOOKS

NAMES = sorted(["5-exercises.ipynb", *(path.name for path in NOTEBOOKS.glob("[1-9]-*.ipynb"))])


def list_notebook_names(directory):
    return sorted(path.name for path in directory.glob("*.ipynb"))


def read_sources(path, cell_type):
    cells = json.loads(path.read_bytes())["cells"]
    return ["".join(cell["source"]) for cell in cells if cell["cell_type"] == cell_type]


def test_start_writes_no_solutions_and_keeps_existing_files(tmp_path, capsys):
    directory = tmp_path / "new" / "实验"
    assert main(["start", str(directory)]) == 0
    assert list_notebook_names(directory) == NAMES and "7-lab-report.ipynb" in NAMES
    assert b"BEGIN SOLUTION" not in (directory / "5-exercises.ipynb").read_bytes()
    (directory / "5-exercises.ipynb").write_bytes(b"my answers")
    (directory / "1-derivation.ipynb").unlink()
    assert main(["start", str(directory)]) == 0
    assert (directory / "5-exercises.ipynb").read_bytes() == b"my answers"
    assert list_notebook_names(directory) == NAMES
    assert capsys.readouterr().out.count("kept") == len(NAMES) - 1


@pytest.mark.slow
def test_start_in_chinese_translates_prose_and_keeps_code(tmp_path, capsys):
    assert main(["start", str(tmp_path / "en")]) == 0
    assert main(["start", str(tmp_path / "zh"), "--language", "zh"]) == 0
    assert "已写入" in capsys.readouterr().out and find_language(tmp_path / "zh") == "zh"
    (tmp_path / "zh" / "7-lab-report.ipynb").unlink()
    assert main(["start", str(tmp_path / "zh")]) == 0  # the directory remembers its language
    assert "## 实验目的" in read_sources(tmp_path / "zh" / "7-lab-report.ipynb", "markdown")
    for name in NAMES:
        chinese, english = (read_sources(tmp_path / language / name, "code") for language in ("zh", "en"))
        assert chinese == english or name == "5-exercises.ipynb"
        assert find_language((tmp_path / "zh" / name).rename(tmp_path / name)) == "zh"


def test_start_says_when_it_keeps_older_handout(tmp_path, capsys):
    mine = save_notebook(edit_source({"10b-discussion": ("An epoch", "One epoch")}), tmp_path / "mine.ipynb")
    arguments = ["start", str(tmp_path / "lab"), "--exercises", str(mine)]
    assert main(arguments) == main(arguments) == 0 and "older handout" not in capsys.readouterr().out
    (tmp_path / "lab/5-exercises.ipynb").write_bytes(b"{}")
    assert main(arguments) == 0 and "is an older handout" in capsys.readouterr().out


def test_start_rejects_a_file(tmp_path, capsys):
    (tmp_path / "lab").touch()
    assert main(["start", str(tmp_path / "lab")]) == 1
    assert "name a directory" in capsys.readouterr().err


def test_help_is_translated(capsys):
    with use_language("zh"), pytest.raises(SystemExit):
        main(["start", "--help"])
    assert "把实验笔记本复制到" in capsys.readouterr().out


@pytest.mark.slow
def test_wheel_has_data_notebooks_and_catalog_and_needs_no_utf8_locale(tmp_path):
    builder = WheelBuilder(str(Path(__file__).parents[2]))
    (wheel,) = builder.build(directory=str(tmp_path), versions=["standard"])
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(tmp_path)
        assert not [name for name in archive.namelist() if "checkpoint" in name]
    code = "import bplab, bplab.cli; print(bplab.__file__, len(bplab.watermelon()))"
    code += "; bplab.utils.files.read_mathjax(); bplab.cli.main(['start', 'lab', '--language', 'zh'])"
    environment = os.environ | {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    result = subprocess.run(
        [sys.executable, "-c", code], cwd=tmp_path, env=environment, capture_output=True, check=True
    )
    assert f"{tmp_path / 'bplab' / '__init__.py'} 17".encode() in result.stdout
    assert list_notebook_names(tmp_path / "lab") == NAMES
    assert "## 实验目的" in read_sources(tmp_path / "lab" / "7-lab-report.ipynb", "markdown")
