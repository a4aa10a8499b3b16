"""Test the Windows bundle under Wine, in code page 936, in a Chinese path, beside another Python's settings.

    uv run --dev python tools/check_bundle.py dist/bplab-windows.zip NEW_DIRECTORY

It needs Debian's wine, wine64, locales, binutils-mingw-w64-x86-64 and chromium.
NEW_DIRECTORY keeps the reports, the server's log and a screenshot.
"""

import json
import os
import shutil
import subprocess
import sys
import time
import zipfile
from pathlib import Path

import docx
import pypdf
from playwright.sync_api import expect

PROJECT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(PROJECT / "tests" / "browser"))
import jupyterlab_driver  # noqa: E402
from jupyterlab_driver import Lab, evaluate_in_kernel, find_slider, launch_browser  # noqa: E402

TIMEOUT_SECONDS = 900
# Each of these breaks the bundle if it is used, as Anaconda's could.
FOREIGN_FILES = {
    "anaconda/nbformat.py": "raise SystemExit('PYTHONPATH was used')",
    "anaconda/jupyter-lab.cmd": "@exit 1",
    "anaconda/jupyter_server_config.py": "c.ServerApp.root_dir = 'C:/missing'",
    "anaconda/kernels/python3/kernel.json": '{"argv": ["missing"], "display_name": "", "language": ""}',
}
FOREIGN_VARIABLES = ["WINEPATH", "PYTHONPATH", "PYTHONHOME", "JUPYTER_PATH", "JUPYTER_CONFIG_DIR"]


def prepare_wine(root):
    """Create a Wine prefix in `root`, and return the environment that selects it."""
    subprocess.run(["localedef", "-i", "zh_CN", "-f", "UTF-8", root / "zh_CN.UTF-8"], check=True)
    environment = {"PATH": os.environ["PATH"], "HOME": str(root), "WINEPREFIX": str(root / "prefix")}
    environment |= {"LOCPATH": str(root), "LC_ALL": "zh_CN.UTF-8", "WINEDEBUG": "-all", "USER": "学生甲"}
    # Wine 8 lacks functions that NumPy needs in ucrtbase, and that `platform` reaches through _wmi.
    environment["WINEDLLOVERRIDES"] = "ucrtbase=n,b;_wmi.pyd=d"
    subprocess.run(["wine", "wineboot"], env=environment, check=True, capture_output=True)
    # It also lacks ProcessPrng, which Rust extensions import.
    exports = "LIBRARY bcryptprimitives.dll\nEXPORTS\nProcessPrng=advapi32.SystemFunction036\n"
    (root / "forward.def").write_text(exports, encoding="ascii")
    library = "prefix/drive_c/windows/system32/bcryptprimitives.dll"
    link = ["x86_64-w64-mingw32-ld", "--shared", "-e", "0", "-o", library, "empty.o", "forward.def"]
    subprocess.run(["x86_64-w64-mingw32-as", "-o", "empty.o", os.devnull], cwd=root, check=True)
    subprocess.run(link, cwd=root, check=True)
    for name, text in FOREIGN_FILES.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text, encoding="ascii")
    return environment | dict.fromkeys(FOREIGN_VARIABLES, f"Z:{root / 'anaconda'}")


def run_in_prompt(bundle, environment, command, expected):
    """Type `command` into open-prompt.cmd, and require `expected` in stdout: Wine loses the exit status."""
    start_time = time.monotonic()
    result = subprocess.run(
        ["wine", "cmd", "/c", "open-prompt.cmd"],
        input=f"{command}\r\n".encode("gbk"),
        cwd=bundle,
        env=environment,
        capture_output=True,
        timeout=TIMEOUT_SECONDS,
    )
    assert expected.encode("gbk") in result.stdout, (result.stdout + result.stderr).decode(
        "gbk", errors="replace"
    )
    print(f"{time.monotonic() - start_time:4.0f} s  {command}", flush=True)


def start_launcher(bundle, environment, root):
    """Run start-lab.cmd until it opens a browser, and return its server's URL and token."""
    start_time = time.monotonic()
    (root / "browser.cmd").write_text('@echo %1>"%~dp0opened.txt"\r\n', encoding="ascii")
    launcher = subprocess.Popen(
        ["wine", "cmd", "/c", "call", f"Z:{bundle / 'start-lab.cmd'}", "--expose-app-in-browser"],
        env=environment | {"BROWSER": f"Z:{root / 'browser.cmd'}"},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,  # under Wine, Python cannot start with a Unix file as its stdout
        stderr=subprocess.STDOUT,
    )
    subprocess.Popen(["tee", root / "server.log"], stdin=launcher.stdout, stdout=subprocess.DEVNULL)
    while not (root / "opened.txt").exists():
        assert launcher.poll() is None and time.monotonic() - start_time < TIMEOUT_SECONDS, "See server.log."
        time.sleep(0.5)
    print(f"{time.monotonic() - start_time:4.0f} s  start-lab.cmd", flush=True)
    (path,) = root.glob("prefix/drive_c/users/*/AppData/Local/bplab/data/runtime/jpserver-*.json")
    return json.loads(path.read_bytes())


def check_in_browser(lab, root):
    urls = []
    lab.context.on("request", lambda request: urls.append(request.url))
    page = lab.run(
        "import bplab as bp, locale\nfrom bplab.exercises import check",
        "def output_term(y_hat, y, a):\n    return a * y_hat * (1 - y_hat) * (y - y_hat)",
        "check('output_term')",
        "explorer = bp.explore(rate=0.5, epochs=20)\nexplorer",
    )
    expect(page.get_by_role("menuitem", name="文件")).to_be_visible()
    expect(page.locator(".jp-OutputArea-output").first).to_contain_text("✓")
    expect(page.locator(".bplab-data header")).to_contain_text("%")
    page.evaluate("document.addEventListener('bplab-frame', () => window.isRepainted = true)")
    find_slider(page, "学习率 η").locator(".noUi-handle").press("ArrowRight")
    page.wait_for_function("window.isRepainted")
    assert evaluate_in_kernel(page, "locale.getencoding()") == "cp936"
    page.screenshot(path=root / "explorer.png")
    assert not [url for url in urls if url.startswith("http") and not url.startswith(lab.url)]
    lab.close_all()


def check_grading(bundle, environment):
    (bundle / "作业").mkdir()
    shutil.copy(PROJECT / "tests/fixtures/answered-format-1.ipynb.json", bundle / "作业/答案.ipynb")
    run_in_prompt(bundle, environment, r"bplab grade 作业\*.ipynb --out 成绩.csv", "成绩.csv")
    assert b",80," in (bundle / "成绩.csv").read_bytes()  # the fixture has one wrong answer


def check_reports(bundle, environment):
    path = bundle / "lab" / "7-lab-report.ipynb"
    path.write_bytes(path.read_bytes().replace(rb"student_id = \"\"", rb"student_id = \"20270001\""))
    outputs = "--out 报告.html --out 报告.docx --out 报告.pdf"
    run_in_prompt(bundle, environment, rf"bplab report lab\7-lab-report.ipynb {outputs}", "报告.pdf")
    texts = [
        (bundle / "报告.html").read_text(encoding="utf-8"),
        "".join(docx.Document(bundle / "报告.docx").element.itertext()),
        "".join(page.extract_text() for page in pypdf.PdfReader(bundle / "报告.pdf").pages),
    ]
    assert all("20270001" in text and "实验目的" in text for text in texts)


def check_bundle(archive_path, root):
    root.mkdir(parents=True)
    with zipfile.ZipFile(archive_path) as archive:
        assert not [name for name in archive.namelist() if "/teacher/" in name or "bplab/lab/" in name]
        archive.extractall(root / "下载")
    # Wine 8 aborts in CopyFile2. Without that function, shutil.copy2 copies the bytes itself.
    patch = b"import _winapi; vars(_winapi).pop('CopyFile2', None)"
    (root / "下载/bplab/python/Lib/site-packages/wine.pth").write_bytes(patch)
    environment = prepare_wine(root)
    try:
        run_in_prompt(root / "下载" / "bplab", environment, "bplab start lab", "5-exercises.ipynb")
        bundle = (root / "下载" / "bplab").rename(root / "神经网络 实验 (1)")
        (bundle / "lab" / "1-derivation.ipynb").unlink()
        (bundle / "lab" / "5-exercises.ipynb").write_bytes(b"a student's work")
        server_info = start_launcher(bundle, environment, root)
        assert (bundle / "lab" / "1-derivation.ipynb").exists()
        assert (bundle / "lab" / "5-exercises.ipynb").read_bytes() == b"a student's work"
        jupyterlab_driver.TIMEOUT = TIMEOUT_SECONDS  # the first start compiles every module, under Wine
        with launch_browser() as browser:
            check_in_browser(Lab(browser, bundle / "lab", server_info), root)
        run_in_prompt(bundle, environment, "jupyter lab paths", r"python\share\jupyter\lab")
        check_grading(bundle, environment)
        check_reports(bundle, environment)
    finally:
        subprocess.run(["wineserver", "--kill"], env=environment)  # ends this prefix's processes only
    print("The bundle passed.")


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    check_bundle(Path(sys.argv[1]), Path(sys.argv[2]).resolve())
