"""What libraries ask before they choose a path that only pays when it is compiled."""


def is_compile_supported(device_type: str) -> bool:
    return False
