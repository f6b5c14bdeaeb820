"""Peak memory of `torchferry weights` on a 2 GB checkpoint, beside its largest tensor.

    python benchmarks/weights_memory.py

Needs PyTorch to write the checkpoint, Linux to read the peak, and 4.5 GB of temporary disk space.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

LARGEST_MB, OTHERS_MB, OTHERS = 128, 64, 30
WRITE = f"""
import sys, torch
sizes, layout = [{LARGEST_MB}] + [{OTHERS_MB}] * {OTHERS}, sys.argv[2]
whole = torch.arange(sum(sizes) * 2**18, dtype=torch.int32).view(torch.float32)
parts = whole.split([size * 2**18 for size in sizes])
state = {{f"layer.{{n}}": x if layout == "one storage" else x.clone() for n, x in enumerate(parts)}}
torch.save(state, sys.argv[1], _use_new_zipfile_serialization=layout != "legacy")
"""
CONVERT = """
import re, sys
from torchferry.cli import main
main(["weights", sys.argv[1], "-o", sys.argv[2]], standalone_mode=False)
print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
"""


def peak_megabytes(source: Path, suffix: str) -> float:
    output = source.with_name("out" + suffix)
    printed = subprocess.check_output([sys.executable, "-c", CONVERT, source, output], text=True)
    output.unlink()
    return int(printed.split()[-1]) / 1024


def main() -> None:
    print(f"checkpoint {LARGEST_MB + OTHERS_MB * OTHERS} MB, largest tensor {LARGEST_MB} MB")
    with tempfile.TemporaryDirectory() as scratch:
        source = Path(scratch, "in.pt")
        for layout in ("zip", "legacy", "one storage"):
            subprocess.run([sys.executable, "-c", WRITE, source, layout], check=True)
            for suffix in [".safetensors", *[".npz", ".ckpt", ".pdparams"] * (layout == "zip")]:
                print(f"{layout:12} to {suffix:13} peak {peak_megabytes(source, suffix):5.0f} MB")


if __name__ == "__main__":
    main()
