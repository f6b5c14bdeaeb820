"""Stand-ins for the operations that MindSpore's dynamic-shape tables mark as missing on a device.

These files import only MindSpore, NumPy and each other, since `torchferry.mindspore` offers them
to code that wants none of the support package's patches.
"""
