"""Decoding and encoding on the host, with torchvision's channels and colour conversions."""

import io
from typing import Any, Callable, List, Sequence

import numpy as np

from ... import _backend as B
from ..._base.errors import refuse
from ..._core import devices, dtypes

UNCHANGED, GRAY, GRAY_ALPHA, RGB, RGB_ALPHA = range(5)
_ORIENTATION = 0x0112
_PNG_BIT_DEPTH = 24  # Its place in the file.
# libpng's weights for red, green and blue, out of 2**15.
_GRAY_WEIGHTS = np.array([9794, 19234, 3740])


def _on_cpu(array: np.ndarray) -> B.Tensor:
    return devices.place(B.from_numpy(np.array(array, np.uint8, order="C")), "cpu")


def _bytes_of(data: B.Tensor) -> bytes:
    if B.dtype(data) is not dtypes.uint8 or B.ndim(data) != 1:
        raise RuntimeError("Expected a 1-dimensional torch.uint8 tensor")
    return B.to_numpy(data).tobytes()


def read_file(filename: str) -> B.Tensor:
    try:
        data = np.fromfile(filename, np.uint8)
    except OSError as error:
        raise RuntimeError(str(error)) from None
    if not data.size:
        raise RuntimeError(f"Expected a non empty file, but {filename} is empty")
    return _on_cpu(data)


def write_file(filename: str, data: B.Tensor) -> None:
    content = _bytes_of(data)
    with open(filename, "wb") as file:
        file.write(content)


def _jpeg(image: Any, mode: int) -> np.ndarray:
    if mode not in (UNCHANGED, GRAY, RGB):
        raise RuntimeError("The provided mode is not supported for JPEG files")
    if mode == UNCHANGED:
        # Pillow inverts the inks that the file holds.
        return 255 - np.asarray(image) if image.mode == "CMYK" else np.asarray(image)
    wanted = "L" if mode == GRAY else "RGB"
    image.draft(wanted, image.size)  # The file's own luma, and not one computed from RGB.
    return np.asarray(image.convert(wanted))


def _png(image: Any, mode: int) -> np.ndarray:
    if mode == UNCHANGED:
        return np.asarray(image.convert("L") if image.mode == "1" else image)
    if image.mode != "P":
        image.info.pop("transparency", None)  # torchvision ignores a transparent colour.
    pixels = np.asarray(image.convert("RGBA"))
    colour = pixels[..., :3]
    if mode in (GRAY, GRAY_ALPHA):
        if image.mode in ("P", "RGB", "RGBA") and {"gamma", "srgb"} & set(image.info):
            refuse("decoding a PNG with a gamma to gray", "decode it as RGB, and convert that.")
        colour = (colour @ _GRAY_WEIGHTS >> 15)[..., None]
    return colour if mode in (GRAY, RGB) else np.concatenate([colour, pixels[..., 3:]], -1)


def _gif(image: Any, mode: int) -> np.ndarray:
    frames = []
    for index in range(image.n_frames):
        image.seek(index)
        frames.append(np.asarray(image.convert("RGB")))
    return np.stack(frames) if len(frames) > 1 else frames[0]


def _webp(image: Any, mode: int) -> np.ndarray:
    if getattr(image, "is_animated", False):
        raise RuntimeError("Animated webp files are not supported.")
    return np.asarray(image.convert({RGB: "RGB", RGB_ALPHA: "RGBA"}.get(mode, image.mode)))


def _upright(pixels: np.ndarray, orientation: int) -> np.ndarray:
    """For channels first. The numbers are those of EXIF."""
    pixels = pixels.swapaxes(1, 2) if orientation in (5, 6, 7, 8) else pixels
    pixels = pixels[:, :, ::-1] if orientation in (2, 3, 6, 7) else pixels
    return pixels[:, ::-1] if orientation in (3, 4, 7, 8) else pixels


_READERS = {"JPEG": _jpeg, "MPO": _jpeg, "PNG": _png, "GIF": _gif, "WEBP": _webp}


def decoder(*formats: str) -> Callable[..., B.Tensor]:
    def decode(data: B.Tensor, mode: int = UNCHANGED, apply_exif_orientation: bool = False) -> Any:
        from PIL import Image

        content = _bytes_of(data)
        try:
            image = Image.open(io.BytesIO(content), formats=formats)
            if image.format == "PNG" and content[_PNG_BIT_DEPTH] == 16:
                refuse(
                    "decoding a 16-bit PNG", "a port has no uint16 tensors. Read it with Pillow."
                )
            pixels = _READERS[str(image.format)](image, mode)
        except (OSError, SyntaxError) as error:
            raise RuntimeError(f"This is no whole {' or '.join(formats)} image: {error}") from None
        pixels = np.moveaxis(np.atleast_3d(pixels), -1, -3)
        if apply_exif_orientation and image.format not in ("GIF", "WEBP"):
            pixels = _upright(pixels, image.getexif().get(_ORIENTATION, 1))
        return _on_cpu(pixels)

    return decode


def _encoded(data: B.Tensor, format: str, **options: int) -> B.Tensor:
    from PIL import Image

    if B.dtype(data) is not dtypes.uint8:
        raise RuntimeError("Input tensor dtype should be uint8")
    if B.ndim(data) != 3 or B.shape(data)[0] not in (1, 3):
        raise RuntimeError(f"Expected an image of 1 or 3 channels, but got {list(B.shape(data))}")
    pixels, file = B.to_numpy(data), io.BytesIO()
    image = Image.fromarray(pixels[0] if len(pixels) == 1 else np.moveaxis(pixels, 0, -1))
    image.save(file, format, **options)
    return _on_cpu(np.frombuffer(file.getvalue(), np.uint8))


def encode_jpeg(data: B.Tensor, quality: int) -> B.Tensor:
    return _encoded(data, "JPEG", quality=quality)


def encode_png(data: B.Tensor, compression_level: int) -> B.Tensor:
    if not 0 <= compression_level <= 9:
        raise RuntimeError("Compression level should be between 0 and 9")
    return _encoded(data, "PNG", compress_level=compression_level)


def decode_jpegs_onto(files: Sequence[B.Tensor], mode: int, device: Any) -> List[B.Tensor]:
    return [devices.place(decoder("JPEG")(data, mode), device) for data in files]


def encode_jpegs(images: Sequence[B.Tensor], quality: int) -> List[B.Tensor]:
    return [devices.place(encode_jpeg(x, quality), devices.device_of(x)) for x in images]
