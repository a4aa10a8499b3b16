"""Tables as people save them. Each test writes its own file, and the bundled melons are the right answer."""

import re
import warnings

import numpy as np
import openpyxl
import pandas as pd
import pytest
from sklearn import datasets

import bplab as bp
from bplab.tables import formats
from bplab.tables.reading import TableWarning
from bplab.utils.files import DATA

TEXT = (DATA / "watermelon-3.0.csv").read_text(encoding="utf-8")
LINES = TEXT.splitlines()
ROWS = [line.split(",") for line in LINES]
MELONS = pd.read_csv(DATA / "watermelon-3.0.csv", encoding="utf-8")


def join_rows(rows, separator=","):
    return "".join(separator.join(map(str, row)) + "\n" for row in rows)


def parse_text(text, *args, **options):
    with warnings.catch_warnings(action="ignore", category=TableWarning):
        return bp.read_table(text if isinstance(text, bytes) else text.encode(), *args, **options)


def get_notes(table):
    return " ".join(table.report.notes)


def assert_melons(table):
    assert table.features.to_numpy().tolist() == MELONS.iloc[:, 1:-1].to_numpy().tolist()
    assert table.labels.tolist() == MELONS["好瓜"].tolist()


def create_workbook(tmp_path, **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(tmp_path / "book.xlsx")
    return (tmp_path / "book.xlsx").read_bytes()


def add_unit(unit):
    return re.sub(r"(0\.\d+),0", rf"\1{unit},0", TEXT)


ARFF = """% a comment
@relation picnic
@attribute 天气 {clear, 'very cloudy', 雨}
@attribute 'heat index' numeric
@attribute go {yes, no}
@data
clear,1.125,yes
'very cloudy',?,no
雨, 3, yes
?,20,no
clear,7,no
"""

EQUIVALENT_FILES = {
    **{name: TEXT.encode(name) for name in ["utf-8", "utf-8-sig", "utf-16", "gbk"]},
    "crlf": TEXT.replace("\n", "\r\n"),
    "cr cr lf": TEXT.replace("\n", "\r\r\n"),
    "trailing spaces": join_rows(ROWS, "  ").replace("\n", " \r\n"),
    "spaces before quotes": join_rows([[f'"{cell}"' for cell in row] for row in ROWS], ", "),
    "cr": TEXT.replace("\n", "\r"),
    "tabs": join_rows(ROWS, "\t"),
    "spaces": join_rows(ROWS, " "),
    "aligned": join_rows([[f"{cell:>6}" for cell in row] for row in ROWS], " "),
    "stray spaces": join_rows(ROWS, " , "),
    "decimal commas": join_rows(ROWS, ";").replace(".", ","),
    "decimal commas, no header": join_rows(ROWS[1:], ";").replace(".", ","),
    "quoted decimal commas": join_rows([[f'"{cell}"' for cell in row] for row in ROWS]).replace(".", ","),
    "some Chinese commas": TEXT.replace(",", "，", 25),
    "full-width digits": TEXT.replace("0.697", "０．６９７"),
    "no header": join_rows(ROWS[1:]),
    "no header or id": join_rows(row[1:] for row in ROWS[1:]),
    "unnamed id": TEXT.replace("编号", ""),
    "id with gaps": join_rows(
        [["", *ROWS[0][1:]], *([int(r[0]) + int(r[0]) // 6, *r[1:]] for r in ROWS[1:])]
    ),
    "words as id": join_rows([ROWS[0], *([f"melon-{row[0]}", *row[1:]] for row in ROWS[1:])]).replace(
        "编号", "name"
    ),
    "label first": join_rows([row[-1], *row[:-1]] for row in ROWS),
    "title": "Watermelon data set 3.0\n\n" + TEXT,
    "padded title": "西瓜数据集,,,,,,,,,\nExported,2024-05-01,,,,,,,,\n" + TEXT,
    "title and no header": "Melons\n" + join_rows(ROWS[1:]),
    "comment": "# made by a script, on Monday\n" + join_rows(ROWS[1:]),
    "code fence": f"```csv\n{TEXT}```\n",
    "blank rows": TEXT.replace("\n5,", "\n\n  \n,,,,,,,,,\n5,") + ",,,\n",
    "blank columns": join_rows(["", *row[:3], "", *row[3:], ""] for row in ROWS),
    "a few trailing commas": TEXT.replace("\n", ",\n", 4),
    "most with trailing commas": TEXT.replace("\n", ",\n", 14),
    "a row of units": join_rows([ROWS[0], ["-", *[""] * 6, "g/cm3", "%", ""], *ROWS[1:]]),
    "a near-empty row": join_rows([ROWS[0], ["-", *[""] * 9], *ROWS[1:]]),
    "a unit throughout": add_unit(" g/cm3"),
    "a NUL": TEXT.replace("乌黑", "乌\0黑", 1),
    "a quoted separator": TEXT.replace("密度", '"密度, g"').replace("乌黑", '"乌黑"'),
    "percentages": add_unit("%"),
    "a row of totals": TEXT + "合计,,,,,,,9.055,3.618,17\n",
    "a full-width comma in remarks": join_rows([[*ROWS[0], "备注"], *([*row, "甜，脆"] for row in ROWS[1:])]),
    "a line break in a name": TEXT.replace("密度", '"密度\n(g/cm3)"'),
}


@pytest.mark.parametrize("form", EQUIVALENT_FILES)
def test_read_table_reads_equivalent_files(form):
    assert_melons(parse_text(EQUIVALENT_FILES[form]))


def test_read_table_skips_a_cover_sheet(tmp_path):
    rows = [[], *([None, *row] for row in [list(MELONS), *MELONS.to_numpy().tolist()])]
    table = parse_text(create_workbook(tmp_path, cover=[["Melons"]], data=rows))
    assert_melons(table)
    assert table.features.index[0] == 3
    assert "sheet data" in get_notes(table)


def test_read_table_decodes_windows_1252():
    table = parse_text(
        "größe;qualité\n1,5;très bon\n2,5;mauvais\n1,25;très bon\n3;mauvais\n".encode("cp1252")
    )
    assert table.features["größe"].tolist() == [1.5, 2.5, 1.25, 3]
    assert table.classes == ["mauvais", "très bon"]


@pytest.mark.parametrize(("word", "encoding"), [("Müller", "cp1252"), ("très", "cp1252"), ("李玥", "gbk")])
def test_read_table_notes_text_that_fits_gbk_and_windows_1252(word, encoding):
    table = parse_text(("x,label\n" + f"1.5,{word}\n2.5,other\n" * 2).encode(encoding))
    as_gbk = word.encode(encoding).decode("gbk")
    assert as_gbk in table.classes
    assert re.search(f"GBK.*{as_gbk.lstrip('Mtr李')[0]}.*save the file as UTF-8", get_notes(table))


def test_read_table_names_gbk_without_a_note_for_common_characters():
    table = parse_text(TEXT.encode("gbk"))
    assert "by ',', GBK, header" in table.summary() and not table.report.notes


def test_read_table_decodes_accented_utf_8():
    table = parse_text("5.1,3.5,1.4,0.2,Veë Nébé-Soçfösü\n" * 10 + "7.0,3.2,4.7,1.4,Iris-versicolor\n" * 20)
    assert "Veë Nébé-Soçfösü" in table.classes


def test_read_table_merges_spellings():
    table = parse_text(
        "size,tone,ok\n1.5,Dark,yes\n2.5, dark ,YES\n3.5,dark,no\n1,pale, No.\n2,dark,yes\n3,pale,no\n"
    )
    assert table.features["tone"].tolist() == ["dark", "dark", "dark", "pale", "dark", "pale"]
    assert table.labels.tolist() == ["yes", "yes", "no", "no", "yes", "no"]


@pytest.mark.parametrize("marker", ["?", "？", "NA", "n/a", "", " ", "-", "NaN"])
def test_read_table_recognizes_missing_values(marker):
    table = parse_text(
        TEXT.replace("0.774", marker).replace("3,乌黑", f"3,{marker}").replace("0.103,否", f"0.103,{marker}")
    )
    assert np.argwhere(table.features.isna()).tolist() == [[1, 6], [2, 0]]
    assert table.counts.to_dict() == {"否": 8, "是": 8}
    assert "1 row(s) with no label: line 18" in get_notes(table)


def test_read_table_treats_rare_none_as_unlabeled():
    assert_melons(parse_text(TEXT + (LINES[1][:-1] + "None\n") * 6, drop=1))
    assert parse_text("x,lens\n" + "1.5,none\n2.5,soft\n3.5,hard\n" * 3).classes == ["hard", "none", "soft"]
    assert parse_text("x,approved\n" + "1.5,+\n2.5,-\n" * 3).classes == ["+", "-"]


def test_detect_header_handles_text_only_tables():
    rows = [[*row[1:7], {"是": "好瓜", "否": "坏瓜"}.get(row[-1], "好瓜")] for row in ROWS]
    assert list(parse_text(join_rows(rows)).features) == ROWS[0][1:7]
    assert len(parse_text(join_rows(rows[1:]))) == 17


def test_detect_header_accepts_numbered_columns():
    frame = pd.DataFrame(np.random.default_rng(0).random((20, 3))).assign(target=[0, 1] * 10)
    table = parse_text(frame.to_csv())
    assert table.features.shape == (20, 3) and table.classes == [0, 1]


def test_read_table_treats_mixed_codes_as_categories():
    table = parse_text("doors,class\n" + "2,bad\n3,bad\n4,good\n5more,good\n" * 3)
    assert set(table.features["doors"]) == {"2", "3", "4", "5more"}


def test_infer_label_accepts_sorted_first_column():
    wine = bp.wine()
    table = parse_text(pd.concat([wine.labels, wine.features], axis=1).to_csv(header=False, index=False))
    assert table.counts.to_dict() == {1: 59, 2: 71, 3: 48}
    assert np.array_equal(table.features, wine.features)


def test_read_table_obeys_column_options():
    table = parse_text(TEXT, " 触感", drop=["好瓜", 2], keep="编号")
    assert table.classes == ["硬滑", "软粘"]
    assert list(table.features) == ["编号", "根蒂", "敲声", "纹理", "脐部", "密度", "含糖率"]
    assert len(parse_text("7,3,5\n" + "1,2,0\n2,2,1\n" * 3, header=True)) == 6


def test_read_table_excludes_unnamed_serial_numbers():
    ids = np.random.default_rng(0).integers(10**5, 10**7, 17)
    text = join_rows([i, *row[1:]] for i, row in zip(ids, ROWS[1:], strict=True))
    assert_melons(parse_text(text))
    assert re.search("column 1 .*option keep", get_notes(parse_text(text)))


NON_INPUTS = {
    "patient_id": ([i // 4 for i in range(40)], "id"),
    "CustomerID": ([f"C{i % 5}" for i in range(40)], "id"),
    "subject": ([f"S{i // 4}" for i in range(40)], "id"),
    "学生学号": ([2024000 + i * i for i in range(40)], "id"),
    "day": ([f"2020-03-0{i % 4 + 1}" for i in range(40)], "date"),
    "sold": ([f"{i % 4 + 1}/3/2020 9:30" for i in range(40)], "date"),
    "时间": ([f"2020年3月{i % 4 + 1}日" for i in range(40)], "date"),
    "when": ([f"0{i % 4 + 1}-Mar-20" for i in range(40)], "date"),
    "order_date": ([20200301 + i % 4 for i in range(40)], "date"),
    "remarks": (["late", "retest", "absent", "none given"] * 10, "text"),
    "review": ([f"nice melon {i % 25}" for i in range(40)], "text"),
    "Ticket": ([f"PC {i}" if i % 4 == 0 else 17000 + 37 * i for i in range(40)], "text"),
}


@pytest.mark.parametrize("name", NON_INPUTS)
def test_read_table_excludes_ids_dates_and_text_unless_kept(name):
    cells, role = NON_INPUTS[name]
    frame = pd.DataFrame({"humid": np.arange(40) / 7, name: cells, "label": [0, 1] * 20})
    text = frame.to_csv(index=False)
    assert parse_text(text).report.roles == {"humid": "input", name: role, "label": "label"}
    assert list(parse_text(text, keep=name).features) == ["humid", name]
    assert list(bp.read_table(frame).features) == ["humid"]


@pytest.mark.parametrize(
    ("cells", "options", "expected"),
    [
        (["850", "1.200", "2.100"], {"decimal": ","}, [850, 1200, 2100]),
        (["850", "1.200", "2.100"], {"decimal": "."}, [850, 1.2, 2.1]),
        (["850", "1.200", "2.100,5"], {}, [850, 1200, 2100.5]),
        (["850", "1.200", "0.5"], {}, [850, 1.2, 0.5]),
        (["1.125", "1.200", "2.100"], {}, [1.125, 1.2, 2.1]),
        (["$850", "$1,200", "-$3,000"], {}, [850, 1200, -3000]),
        (["1 year", "2 years", "0"], {}, [1, 2, 0]),
        (["1 200元", "85元", "3e2元"], {}, [1200, 85, 300]),
    ],
)
def test_read_table_parses_formatted_numbers(cells, options, expected):
    text = pd.DataFrame({"x": cells, "label": list("aba")}).to_csv(index=False)
    assert parse_text(text, **options).features["x"].tolist() == expected


@pytest.mark.parametrize("mark", ["x", "1", "√"])
def test_read_table_makes_blank_a_category_beside_one_mark(mark):
    table = parse_text("size,cracked,quality\n" + f"2.5,{mark},bad\n3.5,,good\n" * 3)
    encoder = bp.Encoder.fit(table.select("cracked"))
    assert encoder.transform([[mark], [""], [None]]).tolist() == [[0, 1], [1, 0], [1, 0]]


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        (np.arange(200) / 7, "regression"),
        (np.arange(200) ** 2, "regression"),
        (np.random.default_rng(0).poisson(10, 200), "regression"),
        (np.arange(200) % 25, "classification"),
        (np.arange(200) % 6 * 2, "classification"),
        (np.arange(200) % 2 + 0.5, "classification"),
    ],
)
def test_read_table_infers_the_task(labels, expected):
    text = pd.DataFrame({"x": np.arange(200) / 3, "target": labels}).to_csv(index=False)
    assert parse_text(text).task == expected
    assert parse_text(text, task="regression").classes == []


def test_read_table_uses_a_counter_that_is_the_only_input():
    table = parse_text("x,y\n" + join_rows([i, i * i / 3] for i in range(9)))
    assert (list(table.features), table.task) == (["x"], "regression")


def test_read_table_reads_arff():
    table = parse_text(ARFF, keep=1)
    assert table.features.astype(object).fillna(-1).to_dict("list") == {
        "天气": ["clear", "very cloudy", "雨", -1, "clear"],
        "heat index": [1.125, -1, 3, 20, 7],
    }
    assert table.labels.to_dict() == {7: "yes", 8: "no", 9: "yes", 10: "no", 11: "no"}


def test_read_table_warns_of_outliers(tmp_path):
    (tmp_path / "a.csv").write_bytes(("\n" + TEXT.replace("0.264", "0264")).encode())
    with pytest.warns(TableWarning, match="含糖率.*264 .line 5"):
        bp.read_table(tmp_path / "a.csv")


@pytest.mark.parametrize("name", ["watermelon-3.0.csv", "wine.csv", "breast-cancer.csv"])
def test_read_table_is_silent_on_clean_tables(name):
    with warnings.catch_warnings(action="error"):
        assert bp.read_table(DATA / name).labels.name in ["好瓜", "cultivar", "diagnosis"]


REJECTED_FILES = {
    "empty": ("\n \n", "empty"),
    "header alone": (LINES[0], "no rows"),
    "one column": ("1\n2\n3\n", "one column"),
    "short row": (TEXT.replace(",0.264", ""), "Line 4 has 9 cell.*10"),
    "short first row": (join_rows([ROWS[1][:-2], *ROWS[2:]]), "Line 1 has 8"),
    "cut-off last row": (TEXT[:-20], "Line 18 has"),
    "long row": (TEXT.replace("0.264", "0,264"), "Line 4 has 11"),
    "short row with a quoted comma": (TEXT.replace("0.634,0.264", '"0.634,0.264"'), "Line 4 has 9"),
    "long row with inch marks": (TEXT.replace("3,乌黑", '3,5" wide,6" long'), "Line 4 has 11"),
    "line after a quoted break": (TEXT.replace("编号", '"编\n号"').replace(",0.264", ""), "Line 5 has 9"),
    "stray quote": (TEXT.replace("0.264,是", '0.264,"是'), "Line 4 has an unclosed quote"),
    "stray quote on the last line": (
        TEXT.replace("0.103,否\n", '0.103,"否'),
        "Line 18 has an unclosed quote",
    ),
    "text among numbers": (TEXT.replace("0.264", "O.264"), "含糖率.*line 4 has 'O.264'"),
    "infinity": (TEXT.replace("0.264", "inf"), "line 4 has 'inf'"),
    "mixed units": (add_unit(" g").replace("0.774 g", "0.774 kg"), "line 3 has '0.774 kg'"),
    "a unit on one cell": (TEXT.replace("0.774", "77%"), "line 3 has '77%'"),
    "point beside an integer": (
        "x,label\n850,a\n1.200,b\n920,a\n1.450,b\n",
        "'1.200' in x.*option decimal",
    ),
    "late point beside integers": (
        "x;label\n" + "850;a\n920;b\n" * 200 + "1.200;b\n",
        "'1.200' in x",
    ),
    "header or sample": (
        "red,big,yes\nblue,small,no\nblue,small,yes\nblue,tiny,no\n",
        "Line 1 .*option header",
    ),
    "classes at both ends": ("kind,cap,site\n" + "p,x,g\ne,b,m\ne,x,u\np,b,u\n" * 3, "could be kind, site"),
    "two classes at both ends": ("r,y,y\nd,n,n\nr,n,y\nd,y,n\n" * 3, "could be column 1, column 3"),
    "names last": ("a,b,model\n" + join_rows([i / 7, i % 2, f"m {i}"] for i in range(12)), "could be a, b"),
    "price first": (
        "price,area,rooms\n" + join_rows([i * 9.5, i / 7, i % 3] for i in range(12)),
        "could be price, rooms",
    ),
    "coordinates": (
        "x,y,burned\n" + join_rows([i % 3, i % 2, i / 7] for i in range(12)),
        "could be x, y, burned",
    ),
    "empty label": (
        "a,b,kind\n" + join_rows([i / 7, i % 2, ""] for i in range(12)),
        "label column could be",
    ),
    "no row with a label": ("x,label\n1.5,\n2.5,\n", "No row has a label in label"),
    "PDF": ("%PDF-1.4\n1 0 obj\n<< /Type /Catalog >>\n", "is a PDF file"),
    "ARFF with a short row": (ARFF + "clear,1\n", "Line 12 has 2"),
    "sparse ARFF": (ARFF + "{0 clear}\n", "Sparse ARFF"),
    "thousands or fractions": ("x;label\n" + "".join(f"{i},234;{i % 2}\n" for i in range(1, 9)), "'1,234'"),
    "one class": (join_rows(ROWS[:9]), "Every row has the label 是"),
    "no label": (join_rows(row[:-1] for row in ROWS), "label column could be.*色泽"),
    "reversed": (join_rows(row[::-1] for row in ROWS[1:]), "could be column 1, .*column 9"),
    "transposed": (join_rows(zip(*ROWS, strict=True)), "transposed"),
    "transposed numbers": (
        join_rows(zip(*([*r[7:9], int(r[9] == "是")] for r in ROWS[1:]), strict=True)),
        "transposed",
    ),
    "only an id": (join_rows([row[0], row[-1]] for row in ROWS), "No column is left"),
    "image": (b"\x89PNG\r\n\x1a\n" + np.random.default_rng(0).bytes(3000), "PNG file"),
    "broken workbook": (b"PK\x03\x04" + b"x" * 99, "not a valid workbook"),
    "too many columns": (join_rows([range(2001)] * 2), "2,000 columns"),
    "one endless line": ("1," * 600_000, "characters on one line"),
    "too many classes": ("x,label\n" + join_rows([i / 7, f"c{i}x"] for i in range(101)) * 3, "101 values"),
}


@pytest.mark.parametrize("form", REJECTED_FILES)
def test_read_table_rejects_with_one_line(form):
    text, message = REJECTED_FILES[form]
    with pytest.raises(ValueError, match=message) as caught:
        parse_text(text)
    assert "\n" not in str(caught.value)


def test_read_table_enforces_size_limits(tmp_path, monkeypatch):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["ZZ100000"] = 1
    book.save(tmp_path / "far.xlsx")
    with pytest.raises(ValueError, match="ZZ100000"):
        bp.read_table(tmp_path / "far.xlsx")
    monkeypatch.setattr(formats, "MAX_BYTES", 100)
    with pytest.raises(ValueError, match="limit of 100 bytes"):
        bp.read_table(DATA / "wine.csv")


def test_read_table_never_crashes_on_corrupt_files():
    rng = np.random.default_rng(0)
    marks = ['"', ",", "\n", ";", " ", "\t", "?", "1e999", "", "\0", "None", "\x0c"]
    read = 0
    for _ in range(100):
        text = TEXT[: rng.choice([60, 150, 1000])]
        for at in rng.integers(0, len(text), rng.integers(1, 4)):
            text = text[:at] + marks[rng.integers(len(marks))] + text[at + 1 :]
        try:
            read += bool(parse_text(text).summary())
        except ValueError as error:
            assert type(error) is ValueError and ": " in str(error)
    assert read


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [(bp.wine, "load_wine"), (bp.breast_cancer, "load_breast_cancer"), (bp.digits, "load_digits")],
)
def test_bundled_tables_match_scikit_learn(ours, theirs):
    x, y = getattr(datasets, theirs)(return_X_y=True)
    assert np.array_equal(ours().features, x)
    assert np.array_equal(pd.factorize(ours().labels)[0], pd.factorize(y)[0])


def test_table_selects_rows_and_columns():
    melons = bp.watermelon()
    assert_melons(melons)
    assert melons[:3].counts.to_dict() == {"否": 0, "是": 3}
    assert len(melons[melons.labels == "否"]) == 9
    assert melons[0].select(["含糖率", "密度"]).features.to_numpy().tolist() == [[0.46, 0.697]]
    with pytest.raises(ValueError, match="no column 编号"):
        melons.select("编号")


def test_table_html_escapes_cells():
    html = parse_text(TEXT.replace("色泽", "<b>x").replace("乌黑", "<i>y"))._repr_html_()
    assert "<b>" not in html and "<i>" not in html and "&lt;b&gt;x" in html


def test_read_table_finds_text_late_in_a_long_numeric_column():
    text = join_rows([["x"] * 299 + ["label"]]) + ("0.5," * 299 + "a\n") * 3000
    with pytest.raises(ValueError, match="line 3002 has 'oops'"):
        parse_text(text + "oops," + "0.5," * 298 + "b\n")


@pytest.mark.parametrize("separator", [",", " ", ", "])
def test_read_table_rounds_17_digits_correctly(separator):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(500, 2)) * 10.0 ** rng.integers(-30, 30, (500, 2))
    rows = [["a", "b", "label"], *([*row, index % 2] for index, row in enumerate(x.tolist()))]
    assert np.array_equal(parse_text(join_rows(rows, separator)).features, x)


def test_read_table_keeps_a_mark_that_later_rows_show_to_be_a_category():
    table = parse_text("sign,label\n" + "0,a\n1,b\n-,a\n" * 100 + "+,b\n" * 100)
    assert table.features["sign"].value_counts().to_dict() == {"0": 100, "1": 100, "-": 100, "+": 100}


def test_read_table_finds_an_ambiguous_point_beside_points_in_text():
    with pytest.raises(ValueError, match="'1.200' in x"):
        parse_text("title,x,label\n" + "Mr.,850,a\nMrs.,1.200,b\n" * 3)


@pytest.mark.parametrize("classes", [[1, 2], [False, True]])
def test_read_table_keeps_the_type_of_categorical_labels(classes):
    frame = pd.DataFrame({"x": np.arange(6) / 7, "label": pd.Categorical([*classes, None] * 2)})
    with pytest.warns(TableWarning, match="2 row"):
        assert repr(bp.read_table(frame).classes) == repr(classes)


@pytest.mark.parametrize("name", ["has_phone", "up_to_date", "has_id", "comments", "zip code"])
def test_read_table_uses_a_yes_no_column_whatever_its_name(name):
    table = parse_text(f"size,{name},label\n" + "1.5,yes,a\n2.5,no,b\n" * 4)
    assert list(table.features) == ["size", name]


def test_read_table_asks_about_a_named_row_counter():
    text = "hours,sleep,passed\n" + join_rows([hour, hour % 3 + 6.5, hour > 9] for hour in range(1, 21))
    with pytest.raises(ValueError, match="hours counts the rows.*keep.*drop"):
        parse_text(text)
    assert list(parse_text(text, keep="hours").features) == ["hours", "sleep"]
    assert list(parse_text(text, drop="hours").features) == ["sleep"]
    assert list(parse_text(text.replace("hours", "No.")).features) == ["sleep"]


def test_read_table_keeps_a_last_class_named_average():
    text = "label,x,z\n" + "good,1.5,2\n" * 300 + "average,2.5,3\n" * 100
    assert parse_text(text).counts.to_dict() == {"average": 100, "good": 300}


def test_read_table_skips_totals_below_row_names():
    rows = [["Ann", 1.5, 2.5], ["Bo", 2.5, 3.5], ["Cy", 3.5, 1.5], ["Di", 4.5, 0.5]]
    table = parse_text("name,x,price\n" + join_rows([*rows, ["Total", 12, 8], ["Average", 3, 2]]))
    assert table.labels.tolist() == [2.5, 3.5, 1.5, 0.5]
    assert "Skipped line 6, 7" in get_notes(table)


def test_read_table_keeps_categories_that_differ_only_in_case():
    table = parse_text("genotype,label\n" + "AA,tall\nAa,tall\naa,short\n" * 4)
    encoder = bp.Encoder.fit(table)
    assert encoder.words == {"genotype": ["AA", "Aa", "aa"]}
    assert encoder.transform([["aa"], ["AA"], ["Aa"]]).argmax(axis=1).tolist() == [2, 0, 1]


@pytest.mark.parametrize("rare_count", [1, 2])
def test_read_table_treats_codes_that_start_with_numbers_as_categories(rare_count):
    text = "style,price\n" + "1Story,5.5\n2Story,7.25\n" * 6 + "1.5Fin,6.5\n" * rare_count
    assert set(parse_text(text).features["style"]) == {"1Story", "2Story", "1.5Fin"}


@pytest.mark.parametrize("separator", [" ", "\t", ","])
def test_read_table_reads_a_header_that_omits_the_row_names(separator):
    rows = [[f'"{row[0]}"', *row[1:]] for row in ROWS[1:]]
    table = parse_text(join_rows([ROWS[0][1:], *rows], separator))
    assert table.to_frame().columns.tolist() == ROWS[0][1:]
    assert_melons(table)


def test_read_table_skips_a_second_header():
    table = parse_text("密度,重量\ndensity,weight\n0.5,1.5\n0.25,2.5\n0.75,3.5\nSource: UCI\n")
    assert table.labels.to_dict() == {3: 1.5, 4: 2.5, 5: 3.5}
    assert "Skipped line 2" in get_notes(table)


def test_read_table_has_no_note_for_growing_totals():
    table = parse_text("gdp,revenue\n" + join_rows([round(1000 * 1.1**i), i / 3] for i in range(20)))
    assert list(table.features) == ["gdp"] and not table.report.notes


def test_read_table_ignores_the_decimal_option_for_stored_numbers(tmp_path):
    content = create_workbook(tmp_path, data=[["x", "label"], [1.125, "a"], [850, "b"]])
    assert parse_text(content, decimal=",").features["x"].tolist() == [1.125, 850]


def test_read_table_reads_a_wide_table_with_a_named_label():
    frame = pd.DataFrame(np.random.default_rng(0).integers(0, 2, (12, 40))).add_prefix("pixel")
    assert parse_text(frame.assign(label=[0, 1, 2] * 4).to_csv(index=False)).features.shape == (12, 40)
