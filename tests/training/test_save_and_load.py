"""PyTorch writes, the port resumes and writes, and PyTorch reads that."""

import subprocess
import sys

import pytest
import torch
from porting import run_script, write_tree

import torchferry

PROJECT = {
    "net.py": """
        import dataclasses
        import enum
        import torch.nn.functional as F
        from torch import nn

        class Mode(enum.Enum):
            FAST = 1

        @dataclasses.dataclass
        class Config:
            width: int = 3
            mode: Mode = Mode.FAST

        class Net(nn.Module):
            def __init__(self):
                super().__init__()
                self.config, self.activation = Config(), F.relu
                self.body = nn.Sequential(nn.Linear(3, 3), nn.BatchNorm1d(3), nn.Linear(3, 3))
                self.body[2].weight = self.body[0].weight
                self.memory = nn.GRU(3, 3)

            def forward(self, x):
                return self.memory(self.activation(self.body(x)))[0]
    """,
    "steps.py": """
        import torch
        from net import Net

        INPUT = torch.arange(12.0).reshape(4, 3).sin()

        def train(saved=None):
            model = Net()
            optimizer = torch.optim.AdamW(model.parameters(), lr=0.01, eps=1e-3)
            schedule = torch.optim.lr_scheduler.MultiStepLR(optimizer, [2, 4, 7])
            parts = {"model": model, "optimizer": optimizer, "schedule": schedule}
            for name in parts if saved else ():
                parts[name].load_state_dict(saved[name])
            for _ in range(3):
                optimizer.zero_grad()
                model(INPUT).pow(2).sum().backward()
                optimizer.step()
                schedule.step()
            return model.eval(), {name: part.state_dict() for name, part in parts.items()}
    """,
    "first.py": """
        import argparse, os, pathlib
        import numpy as np
        import torch
        from steps import INPUT, train

        torch.manual_seed(0)  # Some starting weights magnify rounding past the tolerance.
        model, state = train()
        torch.save(state, "state.pt")
        torch.save({"model": model, "output": model(INPUT).detach()}, "model.pt")
        base = torch.arange(12.0).reshape(3, 4)
        things = {
            "views": [base[1], base.t(), base, base[:, 1:3]],
            "narrow": [base.bfloat16() / 7, base.half(), base > 3, base.to(torch.int8)[:0]],
            "leaf": torch.ones(2, requires_grad=True),
            "args": argparse.Namespace(rate=0.1, out=pathlib.Path("runs")),
            "plain": [np.arange(3.0), np.float32(2), {1, 2}, b"x", 1j],
            "types": [base.shape, torch.float16, torch.device("cpu")],
        }
        torch.save(things, "things.pt")
        torch.save(things, "legacy.pt", _use_new_zipfile_serialization=False)

        class Hostile:
            def __reduce__(self):
                return os.mkdir, ("made",)
        torch.save(Hostile(), "hostile.pt")
    """,
    "port.py": """
        import os, pickle
        import torch
        from steps import INPUT, train

        torch.save(train(torch.load("state.pt", map_location="cpu"))[1], "port_state.pt")
        saved = torch.load("model.pt", weights_only=False)
        assert torch.allclose(saved["model"](INPUT), saved["output"], atol=1e-6)
        torch.save(saved, "port_model.pt")
        for name, zipped in (("things.pt", True), ("legacy.pt", False)):
            things = torch.load(name, map_location=lambda storage, place: storage)
            things["views"][0][1] = -1
            torch.save(things, "port_" + name, _use_new_zipfile_serialization=zipped)
        for name, weights_only in (("hostile.pt", None), ("hostile.pt", False), ("model.pt", True)):
            try:
                torch.load(name, weights_only=weights_only)
            except pickle.UnpicklingError as error:
                print(error)
        before = sorted(os.listdir())
        try:
            torch.save([INPUT, lambda: 0], "port_state.pt")
        except pickle.PicklingError:
            print("nothing changed:", sorted(os.listdir()) == before)
    """,
    "last.py": """
        import torch
        from steps import INPUT, train

        expected = train(train(torch.load("state.pt"))[1])[1]
        actual = train(torch.load("port_state.pt"))[1]
        torch.testing.assert_close(actual["model"], expected["model"])
        torch.testing.assert_close(actual["optimizer"]["state"], expected["optimizer"]["state"])
        assert actual["schedule"] == expected["schedule"]
        saved = torch.load("port_model.pt", weights_only=False)
        model = saved["model"]
        torch.testing.assert_close(model(INPUT), saved["output"])
        assert model.body[2].weight is model.body[0].weight and model.config.mode.name == "FAST"
    """,
}


@pytest.fixture(scope="module")
def trip(target, tmp_path_factory):
    source = write_tree(tmp_path_factory.mktemp("source"), PROJECT)
    out, files = tmp_path_factory.mktemp("out"), tmp_path_factory.mktemp("files")
    torchferry.convert(source, to=target, output=out)
    subprocess.run([sys.executable, source / "first.py"], cwd=files, check=True)
    return source, files, run_script(out / "port.py", cwd=files)


def test_training_and_whole_models_move_there_and_back(trip):
    source, files, _ = trip
    subprocess.run([sys.executable, source / "last.py"], cwd=files, check=True)


@pytest.mark.parametrize("name", ["things.pt", "legacy.pt"])
def test_values_types_and_shared_storage_survive(trip, name):
    expected, actual = (torch.load(trip[1] / n, weights_only=False) for n in (name, f"port_{name}"))
    expected["views"][0][1] = -1
    assert repr(actual) == repr(expected)
    assert len({view.untyped_storage().data_ptr() for view in actual["views"]}) == 1


def test_no_code_is_run_and_a_failed_save_changes_nothing(trip):
    _, files, printed = trip
    assert printed.count("mkdir', which is not plain data") == 2
    assert "load with weights_only=False" in printed
    assert "nothing changed: True" in printed
    assert not (files / "made").exists()
