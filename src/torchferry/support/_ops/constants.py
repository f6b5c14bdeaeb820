"""Dtypes and numbers under PyTorch's names."""

import math

from .. import _backend as B
from .._core.dtypes import named

dtype = B.DTypeClass
bool = named("bool")
uint8 = named("uint8")
int8 = named("int8")
int16 = named("int16")
int32 = named("int32")
int64 = named("int64")
float8_e4m3fn = named("float8_e4m3fn")
float8_e5m2 = named("float8_e5m2")
float16 = named("float16")
bfloat16 = named("bfloat16")
float32 = named("float32")
float64 = named("float64")
complex64 = named("complex64")
complex128 = named("complex128")
short = int16
int = int32
long = int64
half = float16
float = float32
double = float64
cfloat = complex64
cdouble = complex128

e = math.e
pi = math.pi
inf = math.inf
nan = math.nan
newaxis = None
