"""The compiler's settings that programs commonly change. They are only remembered."""

cache_size_limit = recompile_limit = 8
accumulated_cache_size_limit = accumulated_recompile_limit = 256
capture_dynamic_output_shape_ops = False
capture_scalar_outputs = False
suppress_errors = False
verbose = False
optimize_ddp = True
