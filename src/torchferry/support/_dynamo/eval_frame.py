"""What code asks to learn whether a module was compiled."""


class OptimizedModule:
    """It has no instances, since `compile` returns the module itself."""


def is_dynamo_supported() -> bool:
    return True
