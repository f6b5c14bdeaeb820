"""Time `torchferry convert` beside PaConvert, as whole processes, and at ten times the size.

pip download --no-deps timm==1.0.31 && python -m zipfile -e timm-1.0.31-*.whl timm-src
python -m venv paconvert-env && paconvert-env/bin/pip install paconvert==3.3.0
python benchmarks/convert_speed.py timm-src/timm --paconvert paconvert-env/bin/paconvert
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

TORCHFERRY = [sys.executable, "-m", "torchferry"]


class Cost(NamedTuple):
    wall: float
    cpu: float
    megabytes: float


def run_once(command: list[str | Path], scratch: Path, expected: Path | None) -> Cost:
    shutil.rmtree(scratch / "out", ignore_errors=True)
    began = time.perf_counter()
    process = subprocess.Popen(
        command, cwd=scratch, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    wall = time.perf_counter() - began
    if os.waitstatus_to_exitcode(status) not in (0, 1) or (expected and not expected.exists()):
        sys.exit(f"failed: {' '.join(map(str, command))}")
    return Cost(wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("tree", type=Path)
    parser.add_argument("--paconvert", type=Path, help="PaConvert's executable")
    parser.add_argument("--repeats", type=int, default=3, help="the fastest run counts")
    options = parser.parse_args()
    tree = options.tree.resolve()
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        out = scratch / "out"

        def measure(label: str, command: list[str | Path], expected: Path | None = out) -> Cost:
            cost = min(run_once(command, scratch, expected) for _ in range(options.repeats))
            print(f"{label:24}{cost.wall:8.2f}{cost.cpu:8.2f}{cost.megabytes:24.0f}", flush=True)
            return cost

        def convert(label: str, source: Path) -> Cost:
            return measure(label, [*TORCHFERRY, "convert", source, "--to", "paddle", "-o", out])

        for copy in range(10):
            shutil.copytree(tree, scratch / "tenfold" / f"copy{copy}" / tree.name)
        (scratch / "small.py").write_text("import torch.nn as nn\nnet = nn.Linear(2, 2)\n")
        print(f"{'':24}{'wall s':>8}{'CPU s':>8}{'largest process, MB':>24}")
        measure("--help", [*TORCHFERRY, "--help"], None)
        convert("one small file", scratch / "small.py")
        ours, tenfold = convert("the tree", tree), convert("ten copies", scratch / "tenfold")
        ratios = {"Ten copies take": tenfold}
        if options.paconvert:
            command = [options.paconvert.absolute(), "-i", tree, "-o", out, "--no_format"]
            ratios["PaConvert takes"] = measure("PaConvert --no_format", command)
    for label, cost in ratios.items():
        print(f"{label} {cost.wall / ours.wall:.1f}x the time, {cost.cpu / ours.cpu:.1f}x the CPU")


if __name__ == "__main__":
    main()
