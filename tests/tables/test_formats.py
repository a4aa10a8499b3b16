import io

import openpyxl
import pytest

from bplab.tables.formats import parse_grid


@pytest.mark.parametrize("separator", [",", "\t", ";", "，"])
def test_parse_grid_keeps_cells_as_typed(separator):
    text = "名单\r\n\r\n学号,姓名\r\n007, Li Lei\r\n1e5,NA\r\n,\r\n".replace(",", separator)
    expected = {1: ("名单",), 3: ("学号", "姓名"), 4: ("007", "Li Lei"), 5: ("1e5", "NA")}
    assert parse_grid(text.encode("gbk")).rows == expected


def test_parse_grid_formats_workbook_integers_without_a_point():
    book = openpyxl.Workbook()
    for row in [["id"], [2024001], [], ["007"]]:
        book.active.append(row)
    book.save(file := io.BytesIO())
    assert parse_grid(file.getvalue()).rows == {1: ("id",), 2: ("2024001",), 4: ("007",)}
