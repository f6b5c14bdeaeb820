"""Each file in programs/ is PyTorch code. Its `case_*` functions run as written and converted."""

import re
from pathlib import Path

import pytest
from porting import run_both

PROGRAMS = Path(__file__).with_name("programs")
COLLECT = """
import traceback
result = {}
for _name, _case in list(globals().items()):
    if _name.startswith("case_"):
        try:
            result[_name] = _case()
        except Exception as _error:
            result[_name] = {"raised": type(_error).__name__, "message": traceback.format_exc()}
"""


def pytest_generate_tests(metafunc):
    if "case" in metafunc.fixturenames:
        cases = [
            (file.stem, name)
            for file in sorted(PROGRAMS.glob("*.py"))
            for name in re.findall(r"^def (case_\w+)", file.read_text(), re.MULTILINE)
        ]
        metafunc.parametrize("case", cases, ids=[f"{file}-{name[5:]}" for file, name in cases])


@pytest.fixture(scope="session", params=["paddle", "mindspore"])
def target(request):
    return request.param


@pytest.fixture(scope="session")
def outcomes(target):
    sources = {file.stem: file.read_text() + COLLECT for file in sorted(PROGRAMS.glob("*.py"))}
    return run_both(sources, target, prelude="")
