import re
from pathlib import Path

import pytest
from checking import port_to_npu

import torchferry
from torchferry.catalog.ascend import catalog, wheel_names

CHANGED = r"""
torch.cuda.is_available() -> torch.npu.is_available()
torch.cuda.Stream().wait() -> torch.npu.Stream().wait()
torch.cuda.CUDAGraph() -> torch.npu.NPUGraph()
torch.cuda.OutOfMemoryError -> torch.OutOfMemoryError
torch.cuda.host_memory_stats_as_nested_dict() -> torch_npu.npu.host_memory_stats_as_nested_dict()
torch.backends.cuda.cufft_plan_cache.clear() -> torch.npu.backends.fft_plan_cache.clear()
x.cuda(0).is_cuda -> x.npu(0).is_npu
next(self.parameters()).is_cuda -> next(self.parameters()).is_npu
torch.Tensor.cuda -> torch.Tensor.npu
torch.device("cuda" if a else 'cpu') -> torch.device("npu" if a else 'cpu')
x.to('cuda:1') -> x.to('npu:1')
f"cuda:{cuda}" -> f"npu:{cuda}"
f"{x.to('cuda')} on cuda" -> f"{x.to('npu')} on cuda"
"cuda:%d" % n, "cuda:{}".format(n), "cuda:" + n -> "npu:%d" % n, "npu:{}".format(n), "npu:" + n
d.type == "cuda" or d in ("cuda", "cpu") -> d.type == "npu" or d in ("npu", "cpu")
"cuda" in device -> "npu" in device
def f(device="cuda"): pass -> def f(device="npu"): pass
add_argument(dest="cuda", default="cuda") -> add_argument(dest="cuda", default="npu")
{"cuda": "nccl", "cpu": "gloo"}["cuda"] -> {"npu": "hccl", "cpu": "gloo"}["npu"]
{"device": "cuda"} -> {"device": "npu"}
init(backend="cpu:gloo,cuda:nccl") -> init(backend="cpu:gloo,npu:hccl")
torch.distributed.Backend.NCCL -> "hccl"
torch.distributed.is_nccl_available() -> torch.distributed.is_hccl_available()
x.type("torch.cuda.FloatTensor") -> x.type("torch.npu.FloatTensor")
hasattr(x, "cuda") -> hasattr(x, "npu")
torch.autocast("cuda") -> torch.autocast("npu")
torch.cuda.amp.autocast() -> torch.npu.amp.autocast()
torch.amp.GradScaler() -> torch.amp.GradScaler("npu")
torch.amp.GradScaler(enabled=a) -> torch.amp.GradScaler("npu", enabled=a)
torch.cuda.amp.GradScaler(1, 2, 3, 4, on) -> torch.npu.amp.GradScaler(1, 2, 3, 4, True, on)
os.environ["CUDA_VISIBLE_DEVICES"] = "0" -> os.environ["ASCEND_RT_VISIBLE_DEVICES"] = "0"
dict(env, CUDA_VISIBLE_DEVICES="0") -> dict(env, ASCEND_RT_VISIBLE_DEVICES="0")
run(f"CUDA_VISIBLE_DEVICES={n} ./cuda") -> run(f"ASCEND_RT_VISIBLE_DEVICES={n} ./cuda")
from torch.cuda.amp import autocast as a -> from torch_npu.npu.amp import autocast as a
from torch.cuda import CUDAGraph -> from torch_npu.npu import NPUGraph as CUDAGraph
from torch import cuda; cuda.CUDAGraph() -> from torch_npu import npu as cuda; cuda.NPUGraph()
import torch.cuda.amp as amp -> import torch_npu.npu.amp as amp
c = torch.cuda; c.init() -> c = torch.npu; c.init()
"""
UNCHANGED = r"""
"/usr/local/cuda/bin", "cuda.pt", "cuda_out"
os.path.join(root, "cuda"), root / "cuda", Path("cuda"), "cuda" + "/lib"
out_dir = "cuda"
print("cuda"), print("cuda is not available"), print(f"no cuda on {host}")
print("Set CUDA_VISIBLE_DEVICES=0 first")
args.cuda, args.is_cuda, config["cuda"], {"cuda": True}, getattr(args, "cuda", False)
self.is_cuda = on; a = self.is_cuda
b"cuda"  # torch.cuda.init(), "cuda"
torch.amp.GradScaler("cpu")
{"cuda": "nccl", "npu": "hccl"}
"""


@pytest.mark.parametrize("pair", CHANGED.strip().splitlines())
def test_changed(tmp_path, pair):
    before, after = pair.split(" -> ")
    text, _ = port_to_npu(tmp_path, f"import torch  # why\n{before}\n")
    assert text == f"import torch  # why\nimport torch_npu\n{after}\n"


@pytest.mark.parametrize("line", UNCHANGED.strip().splitlines())
def test_unchanged(tmp_path, line):
    source = f'"""Runs on cuda."""\nimport torch\n{line}\n'
    assert port_to_npu(tmp_path, source)[0] == source


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("import torch; x.cuda()", "import torch; import torch_npu; x.npu()"),
        (
            "def f():\n    import torch\n    x.cuda()",
            "def f():\n    import torch\n    import torch_npu\n    x.npu()",
        ),
        ("import torch, torch_npu\nx.cuda()", "import torch, torch_npu\nx.npu()"),
        ("device = 'cuda'", "device = 'npu'"),
        ("import torch.cuda", "import torch\nimport torch_npu"),
        (
            "from torch import nn, cuda",
            "from torch import nn\nfrom torch_npu import npu as cuda\nimport torch_npu",
        ),
        (
            "class A:\n    def cuda(self): pass\nA().cuda()",
            "class A:\n    def npu(self): pass\nA().npu()",
        ),
    ],
)
def test_whole_files(tmp_path, before, after):
    assert port_to_npu(tmp_path, before)[0] == after


def test_scripts_settings_and_kernels(tmp_path):
    source = tmp_path / "source"
    source.mkdir()
    (source / "run.sh").write_text("CUDA_VISIBLE_DEVICES=0 python a.py --device cuda\n")
    (source / "a.yaml").write_text("# cuda\nlib: /opt/cuda\ndevice: cuda:0\n")
    (source / "a.cu").write_text("")
    findings = torchferry.convert(source, to="npu", output=tmp_path / "port").findings
    assert (tmp_path / "port" / "run.sh").read_text().startswith("ASCEND_RT_VISIBLE_DEVICES=0 ")
    assert [(f.path, f.line, f.severity) for f in findings] == [
        ("a.cu", 1, "error"),
        ("a.yaml", 3, "warning"),
        ("run.sh", 1, "warning"),
    ]


def test_every_name_that_can_be_written_is_in_the_wheel(tmp_path):
    torch = pytest.importorskip("torch")
    modules = [
        "torch.cuda",
        *(f"torch.cuda.{n}" for n in ("amp", "memory", "graphs", "random", "streams")),
    ]
    names = {
        f"{module}.{name}"
        for module in modules
        for name in dir(eval(module, {"torch": torch}))
        if "__" not in name
    }
    names |= {api for api in catalog().entries if "cuda" in api} | {
        "torch.get_autocast_gpu_dtype",
        "torch.set_autocast_gpu_dtype",
    }
    text, findings = port_to_npu(tmp_path, "import torch\n" + "\n".join(sorted(names)))
    written = {
        f"torch_npu.npu{rest}"
        for rest in re.findall(r"^torch(?:_npu)?\.npu\b(.*)", text, re.MULTILINE)
    }
    members = ("Stream.", "Event.", "NPUGraph.", "fft_plan_cache.")
    assert (
        len(written) > 150
        and {name for name in written - wheel_names() if not any(m in name for m in members)}
        == set()
    )
    refused = {finding.api for finding in findings if finding.code == "npu-no-namesake"}
    assert refused == set(re.findall(r"^torch\.cuda\b.*", text, re.MULTILINE))
    assert "torch.cuda.nvtx" in refused


def test_every_name_that_advice_gives_is_in_the_wheel():
    package = Path(torchferry.__file__).parent
    files = [*package.glob("targets/npu/*.py"), package / "catalog/data/ascend-limits.tsv"]
    named = {
        n for f in files for n in re.findall(r"torch(?:_npu)?\.npu\.\w+", f.read_text("utf-8"))
    }
    spelt = {name.replace("torch.", "torch_npu.") for name in named}
    assert len(spelt) > 8 and spelt <= wheel_names()
