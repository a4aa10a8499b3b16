from playwright.sync_api import expect

from bplab.utils.files import DATA


def test_forms_work_in_jupyterlab(lab, tmp_path):
    page = lab.run(
        "import bplab as bp\nbp.melon_form(bp.Classifier.fit(bp.watermelon()))", "bp.upload_form()"
    )
    melon, upload = page.locator(".bplab-live").nth(0), page.locator(".bplab-live").nth(1)

    line = melon.get_by_label("or type a row")
    line.fill("11,浅白,硬挺,清脆,模糊,平坦,硬滑,0.245,0.057")
    line.press("Enter")
    expect(melon.get_by_role("status")).to_contain_text("0.057 → 坏瓜")
    line.fill("$红$,硬挺,清脆,模糊,平坦,硬滑,0.245,0.057")
    line.press("Enter")
    expect(melon.get_by_role("alert")).to_contain_text(
        "$红$ is an unknown category for 色泽. Use one of: 乌黑, 浅白, 青绿"
    )
    melon.get_by_label("色泽").select_option("青绿 green")
    expect(melon.get_by_role("status")).to_contain_text("青绿,")

    (tmp_path / "big.csv").write_bytes(b"1,2\n" * 3_000_000)
    with page.expect_file_chooser() as chooser:
        upload.get_by_role("button").click()
    chooser.value.set_files(tmp_path / "big.csv")
    expect(upload.get_by_role("alert")).to_contain_text("limit of 10 MB")

    with page.expect_file_chooser() as chooser:
        upload.get_by_role("button").click()
    chooser.value.set_files(DATA / "wine.csv")
    expect(upload.get_by_role("status")).to_contain_text("Held-out accuracy")
    expect(upload.get_by_role("status")).to_contain_text("cultivar: LABEL")
