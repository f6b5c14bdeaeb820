import pytest
from checking import findings_of, port_to_npu, with_code

from torchferry import TorchferryError, check
from torchferry.catalog.ascend import catalog
from torchferry.settings import CHIPS
from torchferry.targets.npu.replacements import REPLACEMENTS

PRIVATE = [api for api, entry in catalog().entries.items() if entry.private]
PUBLIC = [entry for entry in catalog().entries.values() if not entry.private]
# Written out from the vendor's page, so that the importer is not its own judge.
NOT_ON_950DT = """_foreach_pow_ _foreach_tanh_ _foreach_copy_ _scaled_mm _scaled_mm_v2
    _scaled_grouped_mm _scaled_grouped_mm_v2 _amp_update_scale_ reset_accumulated_host_memory_stats
    host_memory_stats_as_nested_dict _StridedShard ReduceScatter DefaultReduceScatter
    ProcessGroupAllocReduceScatter foreach_reduce ParameterProxy split_module regional_inductor"""
SINCE = {
    "2.7.1": "_scaled_mm _scaled_grouped_mm",
    "2.8.0": "foreach_reduce",
    "2.9.0": "ReduceScatter DefaultReduceScatter ProcessGroupAllocReduceScatter",
    "2.10.0": "_scaled_mm_v2 _scaled_grouped_mm_v2 regional_inductor",
}
VERSIONS = ["2.6.0", *SINCE, "2.11.0", "2.12.0", "2.13"]


def audit(folder, body, **options):
    return findings_of(
        folder, f"import torch\nimport torch.nn.functional as F\n{body}", to="npu", **options
    )


def short_names(findings):
    return sorted(finding.api.rpartition(".")[2] for finding in findings)


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("chip", CHIPS)
def test_the_private_rows_on_each_chip_and_version(tmp_path, chip, version):
    findings = audit(
        tmp_path, "".join(f"{api}(x)\n" for api in PRIVATE), chip=chip, torch_version=version
    )
    about_chip = [f for f in findings if any(name in f.message for name in CHIPS)]
    assert len(PRIVATE) == 37
    assert short_names(about_chip) == (sorted(NOT_ON_950DT.split()) if chip == "950DT" else [])
    assert all(f.severity == ("warning" if f.api in REPLACEMENTS else "error") for f in about_chip)
    too_new = [
        n for since in VERSIONS[VERSIONS.index(version) + 1 :] for n in SINCE.get(since, "").split()
    ]
    assert short_names(with_code(findings, "npu-version")) == sorted(too_new)
    assert len(with_code(findings, "npu-became-public")) == 4


@pytest.mark.parametrize("chip", CHIPS)
def test_every_public_entry(tmp_path, chip):
    findings = audit(tmp_path, "".join(f"{entry.api}\n" for entry in PUBLIC), chip=chip)
    crossed = {entry.api for entry in PUBLIC if not entry.runs_on(chip)}
    assert {f.api for f in with_code(findings, "npu-unsupported")} == (
        set() if chip == "950DT" else crossed
    )
    grouped = with_code(findings, "npu-unverified-chip")
    assert [f"{len(crossed)} of the public" in f.message for f in grouped] == [True] * (
        chip == "950DT"
    )


def test_the_grouped_warning_spans_files(tmp_path):
    for name, api in (("a.py", "matmul"), ("b.py", "nn.DataParallel"), ("c.py", "is_tensor")):
        (tmp_path / name).write_text(f"import torch\ntorch.{api}(x)\n")
    [warning] = check(tmp_path, to="npu", chip="950DT").findings
    assert (
        "torch.matmul" in warning.message and "No chip has torch.nn.DataParallel" in warning.message
    )
    assert warning.severity == "warning" and "is_tensor" not in warning.message


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("torch.nn.DataParallel(m)", "npu-unsupported error"),
        ("torch.ones(2).to_sparse()", "npu-unsupported error"),
        ("x.to_sparse()", "npu-unsupported warning"),
        ("image.mode()", ""),
        ("torch.set_grad_enabled(False)", ""),
        ("torch.nn.ZeroPad2d(1)", "npu-cpu-fallback warning"),
        ("torch.special.zeta(x); torch.special.zeta(y)", "npu-unlisted note"),
        ("torch.nn.LSTM(1, 2, proj_size=1)", "npu-limit warning"),
        ("torch.nn.LSTM(1, 2, dropout=0.0)", ""),
        ("F.interpolate(x, None, 2)", "npu-limit warning"),
        ("torch.cuda.nvtx.mark('a')", "npu-no-namesake error"),
        ("from torch.cuda import nvtx", "npu-no-namesake error"),
        ("import flash_attn", "npu-cuda-library error"),
        ("try:\n    import apex.amp\nexcept ImportError:\n    pass", "npu-cuda-library warning"),
        (
            "import triton\n@triton.jit\ndef k(): pass",
            "npu-cuda-library error npu-custom-kernel error",
        ),
        ("torch.utils.cpp_extension.CUDAExtension('a', ['a.cu'])", "npu-custom-kernel error"),
        ("torch.backends.cudnn.benchmark = True", "npu-cuda-setting note"),
        (
            "F.scaled_mm(a, b, s, F.ScalingType.RowWise, t, F.ScalingType.RowWise)",
            "npu-scaling note",
        ),
        (
            "F.scaled_mm(a, b, s, F.ScalingType.BlockWise128x128)",
            "npu-scaling error npu-scaling note",
        ),
        (
            "torch._scaled_mm_v2(a, b, swizzle_a=[F.SwizzleType.SWIZZLE_32_4_4])",
            "npu-scaling error npu-scaling note",
        ),
        (
            "torch._scaled_grouped_mm_v2(a, b, s, [F.ScalingType.TensorWise], None)",
            "npu-scaling error npu-scaling note",
        ),
    ],
)
def test_findings(tmp_path, source, expected):
    assert " ".join(sorted(f"{f.code} {f.severity}" for f in audit(tmp_path, source))) == expected


def test_an_unused_import_of_a_private_name_counts(tmp_path):
    source = "from torch.fx.proxy import ParameterProxy"
    assert short_names(audit(tmp_path, source, chip="950DT")) == ["ParameterProxy"]


@pytest.mark.parametrize(
    ("source", "is_flagged"),
    [
        ("x = torch.ones(2, dtype=torch.float64); torch._foreach_norm([x, x])", True),
        ("torch._foreach_norm([p.to('cuda', torch.double) for p in ps])", True),
        (
            "d = torch.int64\ndef f(): torch._foreach_norm([torch.ones(2, dtype=d).view(1, 2)])",
            True,
        ),
        ("torch.nn.Linear(1, 2, dtype=torch.bfloat16)", True),
        ("torch.distributed._reduce_scatter_base(x.bfloat16(), y)", True),
        ("torch._foreach_norm([torch.ones(2)])", False),
        ("x = y.long(); x = x.float(); torch._foreach_norm([x])", False),
        ("x = y.long()\nif c:\n    x = z\ntorch._foreach_norm([x])", False),
        ("torch._foreach_norm([y.long().to(kind)])", False),
        ("torch.nn.Embedding(1, 2, dtype=torch.float16)", False),
    ],
)
def test_dtypes_that_the_source_shows(tmp_path, source, is_flagged):
    flagged = with_code(audit(tmp_path, source), "npu-dtype")
    assert [finding.severity for finding in flagged] == ["warning"] * is_flagged


def test_a_replacement_names_its_undocumented_steps(tmp_path):
    text, [finding] = port_to_npu(
        tmp_path, "import torch\ntorch._scaled_mm(a, b, s, t)", chip="950DT"
    )
    assert "ferry.scaled_mm(a, b, s, t)" in text and "casting from fp8" in finding.message


def test_options_for_other_targets_are_refused(tmp_path):
    with pytest.raises(TorchferryError, match="Ascend"):
        audit(tmp_path, "", device="gpu")
