import pytest

import bplab as bp
from bplab.i18n import use_language
from bplab.utils.files import DATA


def upload_file(form, name, content):
    form.load_file(name, len(content), content)


def test_melon_form_matches_the_model():
    melons = bp.watermelon()
    model = bp.Classifier.fit(melons)
    form = bp.melon_form(model)
    for row, verdict in [(0, "好瓜"), (10, "坏瓜")]:
        for name, value in melons.features.iloc[row].items():
            form.fields[name].value = value
        assert verdict in form.text and f"{model.answer(melons[row])['output'].item():.3f}" in form.text
    form.line.value = "1，青绿，蜷缩，浊响，清晰，凹陷，硬滑，0.697，0.46"
    assert "好瓜" in form.text
    form.line.value = "<b>红,蜷缩,浊响,清晰,凹陷,硬滑,0.697,0.46"
    assert "乌黑, 浅白, 青绿" in form.text
    assert "<b>" not in form.result.value + form.render_static()["text/html"]


def test_upload_form_asks_for_the_label():
    form = bp.upload_form(epochs=20)
    upload_file(form, "good.csv", (DATA / "watermelon-3.0.csv").read_bytes())
    assert f"{bp.cross_validate(bp.watermelon(), epochs=20).accuracy:.1%}  (leave-one-out)" in form.text
    upload_file(form, "unclear.csv", bp.watermelon().features.to_csv().encode())
    assert "label column could be" in form.text and form.model is None
    form.options["label"].value = "触感"
    form.options["drop"].value = "色泽，3"
    assert form.model.encoder.classes == ["硬滑", "软粘"]
    assert form.model.encoder.columns == ["敲声", "纹理", "脐部", "密度", "含糖率"]


@pytest.mark.slow
def test_upload_form_names_its_own_controls():
    form = bp.upload_form()
    upload_file(form, "unclear.csv", bp.watermelon().features.to_csv().encode())
    assert "the option label" in form.text
    form.options["label"].value = "密度"
    assert "RMSE" in form.text
    assert "→ 0." in bp.melon_form(form.model).text


def test_upload_form_shows_its_limit():
    form = bp.upload_form()
    form.load_file("big.csv", 12_000_000, b"")
    assert "big.csv is 12.0 MB, above this form's limit of 10 MB" in form.text


def test_upload_form_clears_options_of_previous_file():
    form = bp.upload_form(epochs=5)
    form.options["label"].value = "触感"
    upload_file(form, "melons.csv", (DATA / "watermelon-3.0.csv").read_bytes())
    assert form.model.label == "触感"
    upload_file(form, "wine.csv", (DATA / "wine.csv").read_bytes())
    assert form.model.label == "cultivar" and form.options["label"].value == ""


def test_upload_form_names_its_controls_in_chinese():
    with use_language("zh"):
        form = bp.upload_form()
        upload_file(form, "unclear.csv", bp.watermelon().features.to_csv().encode())
    assert not any(control.description.isascii() for control in form.options.values())
    assert f"“{form.options['label'].description}”" in form.text
