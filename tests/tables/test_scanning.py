import csv

import numpy as np
import pytest

from bplab.tables import scanning


@pytest.mark.parametrize("separator", [",", " "])
def test_count_cells_matches_the_csv_module(monkeypatch, separator):
    monkeypatch.setattr(scanning, "BLOCK_SIZE", 128)
    rng = np.random.default_rng(0)
    cells = ["1.5", "好瓜", f'"a{separator}b"', '"a ""b"""', '"' + f"long{separator}" * 40 + '"']
    joiner = "  " if separator == " " else separator
    lines = [joiner.join(rng.choice(cells, rng.integers(1, 9))) for _ in range(300)]
    expected = [len(row) for row in csv.reader(lines, delimiter=separator, skipinitialspace=True)]
    for index in range(5, 300, 40):
        lines[index], expected[index] = lines[index] + f'{separator}5"', -1
    content = "".join(line + "\r\n" for line in lines).encode()
    counts = scanning.count_cells(content, scanning.find_line_offsets(content), separator)
    assert counts.tolist() == expected


@pytest.mark.parametrize("offset", [0, 62, 63, 64])
def test_has_pair_finds_a_pair_across_words(offset):
    assert scanning.has_pair(b"x" * offset + b", y", ",\n", " ")
    assert not scanning.has_pair(b"x" * offset + b",y ", ",\n", " ")
