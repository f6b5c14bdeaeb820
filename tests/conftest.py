import os

# Tests run several framework processes at once; one thread each keeps them from fighting.
os.environ.setdefault("OMP_NUM_THREADS", "1")
