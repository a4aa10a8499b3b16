"""Time `bplab report` in each format, and optionally that of another installation.

python benchmarks/report.py [NOTEBOOK...] [--formats html docx pdf] [--baseline PATH_TO_OTHER_BPLAB]
"""

import argparse
import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter, sleep

import psutil


def measure_report(command, notebooks, suffix):
    """Return the wall and CPU seconds, the peak MB of the process tree, and the report's MB."""
    with TemporaryDirectory() as directory:
        path = Path(directory, f"report.{suffix}")
        peak_bytes = 0
        start, cpu_start = perf_counter(), sum(os.times()[2:4])
        arguments = [*command, "report", *notebooks, "--out", path]
        process = psutil.Popen(arguments, cwd=directory, stdout=subprocess.DEVNULL)
        while process.poll() is None:
            try:
                tree = [process, *process.children(recursive=True)]
                peak_bytes = max(peak_bytes, sum(member.memory_info().rss for member in tree))
            except psutil.NoSuchProcess:
                continue
            sleep(0.2)
        cpu_seconds = sum(os.times()[2:4]) - cpu_start  # of child processes; 0 on Windows
        return perf_counter() - start, cpu_seconds, peak_bytes / 1e6, path.stat().st_size / 1e6


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("notebooks", nargs="*", type=os.path.abspath, help="default: notebooks 1 to 4")
    parser.add_argument("--formats", nargs="*", default=["html", "docx", "pdf"])
    parser.add_argument("--baseline", help="the bplab command of another installation, timed on HTML")
    args = parser.parse_args()
    runs = [(suffix, [sys.executable, "-m", "bplab"], suffix) for suffix in args.formats]
    runs += [("baseline html", [args.baseline], "html")] if args.baseline else []
    print("The first run after installing also compiles, so run this twice.")
    for label, command, suffix in runs:
        seconds, cpu_seconds, peak, size = measure_report(command, args.notebooks, suffix)
        times = f"{seconds:6.1f} s  {cpu_seconds:6.1f} s of CPU"
        print(f"{label:14} {times}  {peak:5.0f} MB of memory  {size:4.1f} MB file", flush=True)
