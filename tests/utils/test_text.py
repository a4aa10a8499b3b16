import pytest

from bplab.utils.text import decode_bytes, decode_text

SHEET = "file,id,name,total\n1.ipynb,2024001,{},88\n"
CASES = [
    *[(SHEET.format(name), "gbk") for name in ["张伟", "李玥", "王堃", "陈静", "刘芳"]],
    ("2024001_赵敏.ipynb", "gbk"),
    ("1.5,2.5,好瓜\n" * 300, "gbk"),
    ("1.5,2.5,a\n" * 50_000 + "1,2,好瓜\n", "gbk"),
    ("5.1,Veë Nébé-Soçfösü\n" * 10, "utf-8"),
    *[(SHEET.format("张伟"), encoding) for encoding in ["utf-8", "utf-8-sig", "utf-16"]],
    ("größe;qualité\n1,5;très bon\n", "cp1252"),
    (SHEET.format("José Müller"), "cp1252"),
    ("", "utf-8"),
    ("", "utf-8-sig"),
]


@pytest.mark.parametrize(("text", "encoding"), CASES, ids=range(len(CASES)))
def test_decode_text_round_trips(text, encoding):
    assert decode_text(text.encode(encoding)) == text


def test_decode_text_rejects_other_bytes():
    with pytest.raises(ValueError, match="save it as UTF-8"):
        decode_text(bytes(range(256)))


def test_decode_text_reads_every_common_character_as_gbk():
    pairs = (bytes([lead, trail]) for lead in range(0xA1, 0xFF) for trail in range(0xA1, 0xFF))
    content = b"".join(pair for pair in pairs if "\ufffd" not in pair.decode("gb2312", "replace"))
    assert decode_bytes(content) == (content.decode("gbk"), "GBK")
