"""How a roster is read."""

import pytest

from bplab.grading.roster import read_roster


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (
            "2027 年春季点名册\n\n序号,学 号,姓名,班级\n1,007,学生甲,1\n2,１００２,学生乙,1\n,教师签名：,,\n",
            "gbk",
        ),
        ("ID;Name;Student No.\n1;学生甲;007\n2;学生乙;1,002.0\n", "utf-8-sig"),
        ("学号\t姓名\t学号\t姓名\n007\t学生甲\t1002\t学生乙\n", "utf-16"),
    ],
)
def test_read_roster_finds_ids_and_names(text, encoding, tmp_path):
    (tmp_path / "roster.csv").write_text(text, encoding=encoding)
    students = read_roster(tmp_path / "roster.csv")[0].values()
    assert {cells["student_id"]: cells["name"] for cells in students} == {"007": "学生甲", "1002": "学生乙"}


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("a,b\n1,2\n", "no ids"),
        ("id,name\n1,a\n1,b\n", "both a and b"),
        ("id,name\n2.02701E+11,a\n", "rounded"),
    ],
)
def test_read_roster_names_bad_input(text, words, tmp_path):
    (tmp_path / "roster.csv").write_text(text, encoding="utf-8")
    with pytest.raises(ValueError, match=words):
        read_roster(tmp_path / "roster.csv")
