"""Every row's examples, run in PyTorch and on the target with no runtime."""

import ast
import functools

import pytest

from torchferry.native import TARGETS, adapters, bundle
from torchferry.native.examples import all_examples, measure
from torchferry.native.table import entries


@functools.cache
def measured(target):
    return measure(all_examples(target), target)


@pytest.mark.parametrize("target", TARGETS)
def test_examples_match_pytorch(target):
    assert {each.example.code: each.problem for each in measured(target) if each.problem} == {}


@pytest.mark.parametrize("target", TARGETS)
def test_every_row_is_measured(target):
    used = {place for each in measured(target) for place in each.rows}
    rows = {row.place: row.code for entry in entries().values() for row in entry.rows[target]}
    assert {place: code for place, code in rows.items() if place not in used} == {}


@pytest.mark.parametrize("target", TARGETS)
def test_every_adapter_compiles_and_has_a_name_of_its_own(target):
    callables = [each for each in entries().values() if each.signature and "=" not in each.name]
    usable = [each for each in callables if adapters.usable_rows(each, target)]
    names = {adapters.name_of(each) for each in usable}
    for entry in usable:
        assert adapters.entries_by_adapter()[adapters.name_of(entry)].rows == entry.rows
    tree = ast.parse(bundle.helper_file(target, target, names, keeps_layout=False))
    assert names <= {getattr(each, "name", "") for each in tree.body}
