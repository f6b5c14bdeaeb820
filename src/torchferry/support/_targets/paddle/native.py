"""How each of PyTorch's methods that Paddle also has is treated. The converter reads this too."""


def _names(text: str) -> frozenset:
    return frozenset(text.split())


# Views in both. They stay as written, and `patches.py` records the view.
TRACKED = _names("""
    contiguous detach flatten permute reshape squeeze t transpose unsqueeze view view_as
""")
# Right wherever Paddle accepts the call. They stay as written, and `patches.py` takes the rest.
EXTENDED = _names("""
    abs bfloat16 bmm cos cpu double exp float half log matmul mean mm rsqrt sigmoid sin
    sum tanh
""")
# The same as they are.
EXACT = _names("""
    T data device dim dtype element_size grad indices is_complex is_cuda is_floating_point
    item itemsize mT ndim ndimension requires_grad tolist values
""")
# Different, or not shown to be the same.
REWRITTEN = _names("""
    abs_ acos acos_ acosh acosh_ add add_ addmm addmm_ all allclose amax amin angle any apply_
    argmax argmin argsort argwhere as_strided asin asin_ asinh asinh_ atan atan2 atan_ atanh atanh_
    baddbmm baddbmm_ bernoulli_ bincount bitwise_and bitwise_and_ bitwise_left_shift
    bitwise_left_shift_ bitwise_not bitwise_not_ bitwise_or bitwise_or_ bitwise_right_shift
    bitwise_right_shift_ bitwise_xor bitwise_xor_ bool broadcast_to byte cauchy_ cdouble ceil ceil_
    cfloat char cholesky cholesky_inverse cholesky_solve chunk clamp clamp_ clip clip_ clone
    coalesce conj copy_ copysign copysign_ corrcoef cos_ cosh cosh_ count_nonzero cov cross cuda
    cummax cummin cumprod cumprod_ cumsum cumsum_ data_ptr deg2rad dense_dim detach_ diag
    diag_embed diagflat diagonal diagonal_scatter diff digamma digamma_ dist div div_ divide
    divide_ dot dsplit eig eq equal erf erfinv erfinv_ exp_ expand expand_as expm1 exponential_
    fill_ fill_diagonal_ flip floor floor_ floor_divide floor_divide_ fmax fmin frac frac_ frexp
    gather gcd gcd_ ge geometric_ get_device grad_fn greater greater_equal greater_equal_ gt
    heaviside histogram hsplit hypot hypot_ i0 i0_ imag index index_add index_add_ index_fill
    index_fill_ index_put index_put_ index_select inner int inverse is_coalesced is_contiguous
    is_distributed is_leaf is_sparse is_sparse_csr isclose isfinite
    isinf isnan isneginf isposinf isreal
    istft kron kthvalue layout lcm lcm_ ldexp ldexp_ le lerp lerp_ less less_ less_equal
    less_equal_ lgamma lgamma_ log10 log10_ log1p log1p_ log2 log2_ log_ log_normal_ logaddexp
    logcumsumexp logical_and logical_and_ logical_not logical_not_ logical_or logical_or_
    logical_xor logical_xor_ logit logit_ logsumexp long lstsq lt lu masked_fill masked_fill_
    masked_scatter masked_scatter_ masked_select matrix_power max maximum median min minimum mode
    moveaxis msort mul mul_ multinomial multiply multiply_ mv nan_to_num nan_to_num_ nanmean
    nanmedian nanquantile nansum narrow ne neg neg_ negative new_empty new_full new_ones new_zeros
    nextafter nonzero norm normal_ not_equal not_equal_ numel numpy ormqr outer pin_memory
    polygamma polygamma_ pow pow_ prod qr quantile rad2deg random_ ravel real reciprocal
    reciprocal_ register_hook remainder remainder_ renorm renorm_ repeat repeat_interleave
    requires_grad_ resize_ roll rot90 round round_ rsqrt_ scatter scatter_ scatter_add scatter_add_
    scatter_reduce select_scatter set_ sgn shape short sigmoid_ sign signbit sin_ sinc sinc_ sinh
    sinh_ size slice_scatter slogdet softmax solve sort sparse_dim split split_with_sizes sqrt sqrt_
    square square_ squeeze_ std stft stride sub sub_ subtract subtract_ swapaxes swapdims t_ take
    take_along_dim tan tan_ tanh_ tensor_split tile to to_dense to_sparse_coo to_sparse_csr topk
    trace transpose_ tril tril_ triu triu_ true_divide trunc trunc_ type type_as unbind unflatten
    unfold uniform_ unique unique_consecutive unsqueeze_ var vsplit where zero_
""")
REWRITTEN_STORES = _names("data grad")
EXACT_WHEN_INDEXED = _names("shape size")
UNSUPPORTED: dict = {}
