"""What PyTorch has no CPU kernel for, against the formula: dequantise, then multiply."""

import functools

import numpy as np
import pytest
from porting import assert_same, run_both

PRELUDE = """
import numpy as np
import torch

random = np.random.RandomState(0)
def draw(*shape):
    return random.randint(1, 9, shape).astype("float32") / 4
def call(function, *arrays, **options):
    return function(*map(torch.tensor, arrays), out_dtype=torch.float32, **options)
offs, parts = torch.tensor([3, 8], dtype=torch.int32), [slice(0, 3), slice(3, 8)]
"""
CASES = {
    "blocks": """
        a, b, s, t = draw(2, 256), draw(256, 3), draw(2, 2), draw(2, 3)
        result = (a * s.repeat(128, 1)) @ (b * t.repeat(128, 0)), call(torch._scaled_mm, a, b, s, t)
    """,
    "a matrix for each group": """
        a, b, s, t = draw(2, 3, 4), draw(2, 4, 5), draw(2, 3), draw(2, 5)
        result = (a * s[..., None]) @ (b * t[:, None]), call(torch._scaled_grouped_mm, a, b, s, t)
    """,
    "groups of rows": """
        a, b, s, t = draw(8, 4), draw(2, 4, 5), draw(8), draw(2, 5)
        rows = [(a * s[:, None])[part] @ (b[n] * t[n]) for n, part in enumerate(parts)]
        a, b, s, t = map(torch.tensor, (a, b, s, t))
        row_wise = [torch.nn.functional.ScalingType.RowWise]
        found = torch._scaled_grouped_mm_v2(
            a, b, [s], row_wise, [], [t], row_wise, [], offs, None, torch.float32
        )
        result = np.concatenate(rows), found
    """,
    "groups of columns": """
        a, b, s, t = draw(2, 3, 4), draw(4, 8), draw(2, 3), draw(8)
        columns = [(a * s[..., None])[n] @ (b * t)[:, part] for n, part in enumerate(parts)]
        result = np.hstack(columns), call(torch._scaled_grouped_mm, a, b, s, t, offs=offs)
    """,
    "groups of the summed axis": """
        a, b, s, t = draw(3, 8), draw(8, 5), draw(2, 3), draw(2, 5)
        each = [(a[:, p] * s[n, :, None]) @ (b[p] * t[n]) for n, p in enumerate(parts)]
        found = call(torch._scaled_grouped_mm, a, b, s.ravel(), t.ravel(), offs=offs)
        result = np.stack(each), found
    """,
}


@functools.cache
def results(target):
    return run_both(CASES, target, prelude=PRELUDE)


@pytest.mark.parametrize("name", CASES)
def test_against_the_formula(target, name):
    ported = results(target)[name][1]
    assert isinstance(ported, list) and isinstance(ported[0], np.ndarray), ported
    assert_same(*ported)
