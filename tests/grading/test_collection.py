"""Finding submissions in directories, wildcards and zips."""

from pathlib import Path

import pytest
from teacher_actions import GbkMember, create_zip

from bplab.grading import collection
from bplab.grading.collection import Collector


@pytest.fixture
def collect(tmp_path):
    def collect_archive(content, name="class.zip"):
        (tmp_path / name).write_bytes(content)
        (tmp_path / "scratch").mkdir(exist_ok=True)
        return {
            entry.file: entry for entry in Collector(tmp_path / "scratch").collect_files([tmp_path / name])
        }

    return collect_archive


def test_collector_reads_nested_zips_with_gbk_names(collect):
    inner = create_zip(
        {"作业\\练习.ipynb": "inner", "__MACOSX/._a.ipynb": "", "a/.ipynb_checkpoints/a.ipynb": ""}, GbkMember
    )
    entries = collect(create_zip({"1001 学生甲.ZIP": inner, "学生乙/5.ipynb": "outer"}))
    assert {file: entry.path.read_bytes() for file, entry in entries.items()} == {
        "class.zip/1001 学生甲.ZIP/作业/练习.ipynb": b"inner",
        "class.zip/学生乙/5.ipynb": b"outer",
    }


def test_collector_extracts_only_into_scratch(collect, tmp_path):
    entries = collect(create_zip({"../up.ipynb": "1", f"{tmp_path}/absolute.ipynb": "2"}))
    assert [entry.path.parent.name for entry in entries.values()] == ["scratch"] * 2
    assert sorted(path.name for path in tmp_path.iterdir()) == ["class.zip", "scratch"]


def test_collector_reports_each_bad_inner_archive(collect, monkeypatch):
    monkeypatch.setattr(collection, "MAX_EXTRACTED_BYTES", 100_000)
    deep = b""
    for _ in range(collection.MAX_ARCHIVE_DEPTH):
        deep = create_zip({"deep.zip": deep})
    members = {
        "a.rar": "Rar!",
        "b.zip": "cut off",
        "c.zip": create_zip({"big.ipynb": " " * 200_000}),
        "d.zip": deep,
    }
    errors = [entry.error for entry in collect(create_zip(members | {"e.ipynb": "{}"})).values()]
    assert all(
        words in error
        for words, error in zip(["RAR archive", "corrupt", "too large", "too deeply"], errors, strict=False)
    )
    assert errors[4:] == [""]


@pytest.mark.parametrize(
    ("name", "words"), [("class.7z", "7Z archive"), ("class.tar.gz", "TAR.GZ"), ("class.zip", "corrupt")]
)
def test_collector_rejects_unreadable_class_archive(name, words, collect):
    with pytest.raises(ValueError, match=words):
        collect(b"not a zip", name)


def test_collector_expands_wildcards(tmp_path):
    (directory := tmp_path / "class [1]").mkdir()
    for name in ("a.ipynb", "b.ipynb", "c.txt"):
        (directory / name).touch()
    entries = Collector(tmp_path).collect_files([Path(directory, "*.ipynb")])
    assert [entry.file for entry in entries] == ["a.ipynb", "b.ipynb"]
