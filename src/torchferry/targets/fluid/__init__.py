"""Paddle 1.8, the last with the fluid API."""

from torchferry.audits.measurements import audit_measurements, note_unmeasured_device
from torchferry.catalog.evidence import own_measurements
from torchferry.targets import Target
from torchferry.targets.python37 import audit_syntax

TARGET = Target(
    name="fluid",
    title="Paddle 1.8",
    framework="paddle",
    requirement="paddlepaddle==1.8.5",
    audits=(audit_syntax, audit_measurements),
    check_options=own_measurements,
    review=note_unmeasured_device,
)
