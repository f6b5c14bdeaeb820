"""`torch.ops.torchvision`: torchvision's compiled operators, written with differentiable steps."""

from .._registry import built_in as _built_in
from . import _boxes, _deformable, _regions

nms = _built_in("torchvision::nms", _boxes.nms)
box_iou_rotated = _built_in("torchvision::box_iou_rotated", _boxes.box_iou_rotated)
roi_align = _built_in("torchvision::roi_align", _regions.roi_align)
roi_pool = _built_in("torchvision::roi_pool", _regions.roi_pool)
ps_roi_align = _built_in("torchvision::ps_roi_align", _regions.ps_roi_align)
ps_roi_pool = _built_in("torchvision::ps_roi_pool", _regions.ps_roi_pool)
deform_conv2d = _built_in("torchvision::deform_conv2d", _deformable.deform_conv2d)
