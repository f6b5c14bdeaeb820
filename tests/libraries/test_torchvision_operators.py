"""torchvision's compiled operators and image files, against the real ones."""

from with_libraries import PRELUDE, matches_pytorch_with_libraries

SHARED = """
import io
from PIL import Image
from torchvision import io as vision_io, ops

def with_gradients(function, *inputs):
    leaves = [x.detach().requires_grad_() for x in inputs]
    out = function(*leaves)
    (out * noise("seed", *out.shape).to(out.dtype)).sum().backward()
    return [out, *(x.grad for x in leaves)]

def random_boxes(count, size):
    corners = noise("corners", count, 2) * size / 3 + size / 3
    return torch.cat([corners, corners + noise("sizes", count, 2).abs() * size / 2], 1)

# Unsorted, and some are outside the map, thinner than a pixel, empty or back to front.
LARGE = random_boxes(30, 20) + torch.tensor([0, 0, 3, 3])
ODD = torch.tensor([[3, 3, 3, 3], [9, 9, 4, 5], [-9, -9, -5, -5], [1, 1, 1.5, 20], [5, 3, 25, 21]])
def rois(boxes):
    return torch.cat([(torch.arange(len(boxes)) % 2 * 2)[:, None].float(), boxes], 1)

def picture(mode):
    pixels = np.random.RandomState(0).randint(0, 256, (9, 14, 4), "uint8")
    return Image.fromarray(pixels).convert("RGBA" if "A" in mode else "RGB").convert(mode)

def saved(image, format, **options):
    file = io.BytesIO()
    image.save(file, format, **options)
    return torch.frombuffer(bytearray(file.getvalue()), dtype=torch.uint8)
"""
CASES = {
    "nms": """
        boxes, scores = random_boxes(700, 100), (noise("scores", 700) * 20).round()
        touching = torch.tensor([[0.0, 0, 10, 10], [0, 0, 10, 3], [0, 0, 10, 5], [2, 2, 2, 2]])
        result = [ops.nms(boxes, scores, limit) for limit in (0.0, 0.3, 0.7)]
        result += [ops.nms(touching, -torch.arange(4.0), limit) for limit in (0.3, 0.5)]
        result.append(ops.nms(boxes[:0], scores[:0], 0.5))
        result.append(ops.nms(boxes.double(), scores.double(), 0.4))
        result.append(ops.batched_nms(boxes, noise("other", 700), torch.arange(700) % 3, 0.5))
    """,
    "rotated boxes": """
        boxes = noise("rotated", 12, 5).abs() * torch.tensor([3, 3, 6, 6, 90])
        plain = torch.tensor([[1, 1, 2, 2, 0], [2, 1, 2, 2, 0], [1, 1, 2, 2, 90], [1, 1, 0, 2, 0]])
        every = torch.cat([boxes, plain])
        result = [ops.box_iou(x, x[3:], fmt="cxcywhr") for x in (every, every.double())]
    """,
    "roi_align": """
        result = [
            with_gradients(
                lambda x: ops.roi_align(x, rois(boxes).to(dtype), (3, 2), 0.5, ratio, aligned),
                noise("x", 3, 2, 10, 12).to(dtype),
            )
            for boxes in (LARGE, torch.cat([LARGE, ODD[:1], ODD[2:]]))
            for ratio in (-1, 2)
            for aligned in (False, True)
            for dtype in (torch.float32, torch.float64)
        ]
        result.append(ops.roi_align(noise("x", 3, 2, 10, 12), rois(ODD), 2))
        result.append(ops.roi_align(noise("x", 3, 2, 10, 12), rois(ODD[:0]), 2))
        with torch.autocast("cpu"):
            pooled = ops.roi_align(noise("x", 3, 2, 10, 12).bfloat16(), rois(ODD), 2)
        result.append(pooled.dtype == torch.bfloat16)
    """,
    "roi_pool": """
        x, boxes = (noise("x", 3, 2, 10, 12) * 2).round(), rois(torch.cat([LARGE, ODD]))
        result = with_gradients(lambda x: ops.roi_pool(x, boxes, (3, 2), 0.5), x)
        result.append(torch.ops.torchvision.roi_pool(x, boxes, 0.7, 2, 2))
        result.append(ops.roi_pool(x, boxes[:0], 2))
    """,
    "ps_roi_pool": """
        x, boxes = noise("x", 3, 8, 10, 12), rois(torch.cat([LARGE, ODD]))
        result = with_gradients(lambda x: ops.ps_roi_pool(x, boxes, 2, 0.5), x)
        result.append(torch.ops.torchvision.ps_roi_pool(x, boxes, 0.7, 4, 2))
    """,
    "ps_roi_align": """
        x, boxes = noise("x", 3, 8, 10, 12), rois(torch.cat([LARGE, ODD[2:]]))
        result = [torch.ops.torchvision.ps_roi_align(x, boxes, 0.7, 4, 2, 1)]
        for ratio in (-1, 2):
            result.append(with_gradients(lambda x: ops.ps_roi_align(x, boxes, 2, 0.5, ratio), x))
    """,
    "deform_conv2d": """
        x, weight, bias = noise("x", 2, 6, 5, 7), noise("w", 4, 3, 3, 2), noise("b", 4)
        offset, mask = noise("offset", 2, 36, 3, 5) * 2, noise("mask", 2, 18, 3, 5)
        def run(x, offset, weight, bias=None, mask=None):
            return ops.deform_conv2d(x, offset, weight, bias, (2, 1), (1, 0), (1, 2), mask)
        result = [
            with_gradients(run, x, offset, weight, bias, mask),
            with_gradients(run, x, offset * 0, weight),  # As a layer starts its training.
        ]
    """,
    **{
        f"decoding {mode} {format}": f"""
            data = saved(picture("{mode}"), "{format}")
            result = [vision_io.decode_image(data, mode) for mode in "{modes}".split()]
        """
        for format, own, modes in [
            # Asked for alpha, torchvision gives these an opacity of 1, and unwritten memory.
            ("PNG", "1 P", "UNCHANGED GRAY RGB"),
            ("PNG", "L LA RGB RGBA", "UNCHANGED GRAY GRAY_ALPHA RGB RGBA"),
            ("JPEG", "L RGB CMYK", "UNCHANGED GRAY RGB"),
            ("WEBP", "RGB RGBA", "UNCHANGED RGB RGBA"),
            ("GIF", "P", "UNCHANGED"),
        ]
        for mode in own.split()
    },
    "decoding a transparent colour": """
        files = [saved(picture("P"), "PNG", transparency=int(np.asarray(picture("P"))[0, 0]))]
        files.append(saved(picture("L"), "PNG", transparency=int(np.asarray(picture("L"))[0, 0])))
        result = [vision_io.decode_png(data, "RGBA") for data in files]
    """,
    "decoding an animation": """
        first, second = picture("RGB"), picture("RGB").rotate(90)
        result = vision_io.decode_gif(saved(first, "GIF", save_all=True, append_images=[second]))
    """,
    "EXIF orientation": """
        result = []
        for orientation in range(1, 9):
            exif = Image.Exif()
            exif[0x0112] = orientation
            data = saved(picture("RGB"), "JPEG", exif=exif)
            result.append(vision_io.decode_image(data, apply_exif_orientation=True))
    """,
    "writing images": """
        pixels = vision_io.decode_png(saved(picture("RGB"), "PNG"))
        with tempfile.TemporaryDirectory() as folder:
            vision_io.write_png(pixels, f"{folder}/a.png")
            result = [vision_io.read_image(f"{folder}/a.png")]
        result += [vision_io.encode_jpeg(pixels, 60), vision_io.encode_jpeg(pixels[:1])]
        for bad in (torch.ones(40, dtype=torch.uint8), result[1][:-60]):
            try:
                vision_io.decode_image(bad)
            except RuntimeError:
                result.append("refused")
    """,
}

test_matches_torchvision = matches_pytorch_with_libraries(CASES, PRELUDE + SHARED, atol=1e-5)
