import openpyxl
import pytest

from bplab.tables.formats import read_text_rows


@pytest.mark.parametrize("separator", [",", "\t", ";", "，"])
def test_read_text_rows_keeps_cells_as_typed(tmp_path, separator):
    text = "名单\r\n\r\n学号,姓名\r\n007, Li Lei\r\n1e5,NA\r\n,\r\n".replace(",", separator)
    (tmp_path / "roster.csv").write_bytes(text.encode("gbk"))
    expected = [["名单"], ["学号", "姓名"], ["007", "Li Lei"], ["1e5", "NA"]]
    assert read_text_rows(tmp_path / "roster.csv") == expected


def test_read_text_rows_formats_workbook_integers_without_a_point(tmp_path):
    book = openpyxl.Workbook()
    for row in [["id"], [2024001], [], ["007"]]:
        book.active.append(row)
    book.save(tmp_path / "roster.xlsx")
    assert read_text_rows(tmp_path / "roster.xlsx") == [["id"], ["2024001"], ["007"]]
