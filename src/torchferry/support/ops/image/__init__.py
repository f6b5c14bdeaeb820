"""`torch.ops.image`: torchvision's image files, read and written by Pillow, which it requires."""

from .._registry import built_in as _built_in
from . import _codecs

read_file = _built_in("image::read_file", _codecs.read_file)
write_file = _built_in("image::write_file", _codecs.write_file)
decode_image = _built_in("image::decode_image", _codecs.decoder("JPEG", "PNG", "GIF", "WEBP"))
decode_jpeg = _built_in("image::decode_jpeg", _codecs.decoder("JPEG"))
decode_png = _built_in("image::decode_png", _codecs.decoder("PNG"))
decode_gif = _built_in("image::decode_gif", _codecs.decoder("GIF"))
decode_webp = _built_in("image::decode_webp", _codecs.decoder("WEBP"))
encode_jpeg = _built_in("image::encode_jpeg", _codecs.encode_jpeg)
encode_png = _built_in("image::encode_png", _codecs.encode_png)
decode_jpegs_cuda = _built_in("image::decode_jpegs_cuda", _codecs.decode_jpegs_onto)
encode_jpegs_cuda = _built_in("image::encode_jpegs_cuda", _codecs.encode_jpegs)
