import re

import pytest

import bplab as bp
from bplab.estimators.prediction import predict_file, predict_line

MELONS = bp.watermelon()
FRAME = MELONS.to_frame()
LINE = "青绿,蜷缩,浊响,清晰,凹陷,硬滑,0.697,0.46"


@pytest.fixture(scope="module")
def model():
    return bp.Classifier.fit(MELONS)


def format_expected(model):
    return [f"{label} (output {y:.3f})" for label, y in model.answer(MELONS).itertuples(index=False)]


@pytest.mark.parametrize(
    "line",
    [
        *(LINE, f"1,{LINE}", f"{LINE},是", f"18,{LINE},?", f"{LINE},好瓜", f" {LINE}, "),
        *(LINE.replace(",", mark) for mark in ["，", ", ", "  ", "\t", "、"]),
        LINE.replace(",", ";").replace(".", ","),
        LINE.replace("0.46", "０．４６"),
    ],
)
def test_predict_line_accepts_any_separator(model, line):
    assert predict_line(model, line) == format_expected(model)[0]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (LINE.replace("青绿", "红"), "红 is an unknown category for 色泽.*乌黑, 浅白, 青绿"),
        ("1," + LINE.replace("硬滑", "滑"), "滑 is an unknown category for 触感"),
        (LINE.replace("0.46", "sweet"), "sweet is not a number"),
        ("青绿,蜷缩", "Found 2.*expected 8.*密度, 含糖率"),
        (f"{LINE},0.5", "Found 9"),
        (",".join("?-" * 4), "no value"),
    ],
)
def test_predict_line_rejects_invalid_rows(model, line, message):
    with pytest.raises(ValueError, match=message):
        predict_line(model, line)


def test_predict_line_reports_outliers_and_missing_values(model):
    assert "含糖率 is far outside" in predict_line(model, LINE.replace("0.46", "046"))
    assert "filled in 色泽" in predict_line(model, LINE.replace("青绿", "?"))


def test_predict_line_distinguishes_id_from_label():
    rows = [f"{i / 10 + 0.05},{i % 3},{int(i > 5)}" for i in range(12)]
    model = bp.Classifier.fit(bp.read_table("\n".join(rows).encode()))
    assert predict_line(model, "0.45,1,0") == predict_line(model, "0.45,1")
    assert predict_line(model, "7,0.45,2") == predict_line(model, "0.45,2")
    with pytest.raises(ValueError, match="could be an id"):
        predict_line(model, "1,2,0")
    model = bp.Classifier.fit(bp.read_table("\n".join(f"{i},{row}" for i, row in enumerate(rows)).encode()))
    assert predict_line(model, "1,2,0") == predict_line(model, "2,0")


FILES = {
    "as trained": FRAME.to_csv(),
    "reversed, no label": FRAME.iloc[:, -2::-1].to_csv(index=False),
    "title and another column": "New melons\n" + FRAME.assign(note="x").to_csv(),
    "decimal commas": FRAME.to_csv(sep=";", decimal=","),
    "no header": FRAME.to_csv(header=False),
    "no header or id": FRAME.to_csv(header=False, index=False),
    "no header or label": MELONS.features.to_csv(header=False),
}


@pytest.mark.parametrize("form", FILES)
def test_predict_file_matches_columns(model, form):
    answers = predict_file(model, FILES[form].encode("gbk"))
    assert [re.sub(r"^line \d+: ", "", line) for line in answers.lines] == format_expected(model)
    assert any("17 of 17" in note for note in answers.notes) == ("label" not in form)


def test_predict_file_reads_a_single_row(model):
    assert predict_file(model, LINE.encode()).lines == [f"line 1: {format_expected(model)[0]}"]
    assert predict_file(model, FRAME[:1].to_csv().encode()).lines == [f"line 2: {format_expected(model)[0]}"]


def test_predict_file_continues_after_an_invalid_row(model):
    answers = predict_file(model, FRAME.to_csv().replace("2,乌黑", "2,黑").encode())
    assert answers.rejected_count == 1
    assert answers.lines[1].startswith("line 3: 黑 is an unknown category")
    assert answers.lines[2] == f"line 4: {format_expected(model)[2]}"


def test_predict_file_rejects_other_column_names(model):
    with pytest.raises(ValueError, match="no column 色泽"):
        predict_file(model, FRAME.set_axis(list("abcdefghi"), axis=1).to_csv().encode())


def test_predict_file_keeps_a_category_that_looks_like_a_missing_value():
    table = bp.Table({"doors": ["2", "4", "none", "many"] * 3}, ["car", "car", "bike", "bus"] * 3)
    predictions = predict_file(bp.Classifier.fit(table), b"doors\n2\n4\nnone\n")
    assert [line.split()[2] for line in predictions.lines] == ["car", "car", "bike"]
