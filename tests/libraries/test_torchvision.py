"""torchvision's own Python, carried into a port: transforms, datasets, models and drawing."""

from with_libraries import PRELUDE, matches_pytorch_with_libraries

SHARED = """
import torchvision
from PIL import Image
from torchvision import datasets, models, transforms, utils
from torchvision.transforms import InterpolationMode as Mode

PIXELS = np.random.RandomState(0).randint(0, 256, (3, 13, 17), "uint8")
BYTES, FLOATS = torch.tensor(PIXELS), torch.tensor(PIXELS) / 255
CORNERS = [[0, 0], [16, 0], [16, 12], [0, 12]], [[2, 1], [14, 2], [15, 11], [1, 10]]
STEPS = {
    "resize": ([9, 22],), "center_crop": ([16, 8],), "crop": (-1, 3, 6, 20), "hflip": (),
    "vflip": (), "resized_crop": (1, 2, 9, 9, [5, 6]), "pad": ([1, 2, 3, 0],), "rotate": (33.0,),
    "affine": (21.0, [1, 2], 1.2, [5.0, 0.0]), "perspective": CORNERS,
}
COLOURS = {
    "adjust_brightness": (1.3,), "adjust_contrast": (0.6,), "adjust_saturation": (1.7,),
    "adjust_hue": (0.2,), "adjust_gamma": (0.7,), "adjust_sharpness": (2.0,), "invert": (),
    "autocontrast": (), "solarize": (0.5,), "gaussian_blur": ([3, 5],), "rgb_to_grayscale": (3,),
    "five_crop": ([4, 5],),
}

def every_step(module, image):
    steps = {**STEPS, **COLOURS}
    found = {name: getattr(module, name)(image, *args) for name, args in steps.items()}
    for mode in ("edge", "reflect", "symmetric"):
        found[mode] = module.pad(image, [2, 1], padding_mode=mode)
    for mode in (Mode.NEAREST, Mode.NEAREST_EXACT, Mode.BILINEAR, Mode.BICUBIC):
        for antialias in (True, False):
            for size in ([6, 7], [20, 17], [5, 40]):
                resized = module.resize(image, size, mode, antialias=antialias)
                found[f"{mode} {antialias} {size}"] = resized
    if image.dtype == torch.uint8:
        found.update(equalize=module.equalize(image), posterize=module.posterize(image, 3))
    return found
"""
CASES = {
    "transforms of floats": """
        from torchvision.transforms import functional, v2
        result = every_step(functional, FLOATS), every_step(v2.functional, FLOATS)
    """,
    "the second version's transforms of bytes": """
        from torchvision.transforms import v2
        result = every_step(v2.functional, BYTES)
        result["lanczos"] = v2.functional.resize(BYTES, [7, 30], Mode.LANCZOS)
        result["corners"] = F.interpolate(BYTES[None], (9, 30), mode="bicubic", align_corners=True)
    """,
    "the first version's transforms of bytes": """
        from torchvision.transforms import functional
        result, exact = every_step(functional, BYTES), every_step(functional, FLOATS)
        # These round floats, so a tie may go either way. The floats are compared above.
        for name in result:
            if name.startswith(("resize", "autocontrast", str(Mode.BILINEAR), str(Mode.BICUBIC))):
                error = (result[name] - exact[name].clamp(0, 1) * 255).abs().max()
                result[name] = bool(error < (1.001 if name == "autocontrast" else 0.501))
                assert result[name], name
    """,
    "boxes, masks and keypoints follow their image": """
        from torchvision import tv_tensors
        from torchvision.transforms import v2
        corners, canvas = [[1.0, 2, 7, 8], [10, 3, 16, 12]], (13, 17)
        things = [
            tv_tensors.Image(FLOATS), tv_tensors.Mask(BYTES[:2] // 128),
            tv_tensors.Video(FLOATS[None]),
            tv_tensors.BoundingBoxes(corners, format="XYXY", canvas_size=canvas),
            tv_tensors.KeyPoints([[3.0, 4], [9, 9]], canvas_size=canvas),
        ]
        result = {}
        for name, args in STEPS.items():
            moved = [getattr(v2.functional, name)(x, *args) for x in things]
            result[name] = moved, [type(x).__name__ for x in moved], list(moved[3].canvas_size)
        derived = things[3] + 1, things[3].clone(), things[0].to(torch.half)
        result["types"] = [type(x).__name__ for x in derived]
        steps = v2.Compose([
            v2.ToImage(), v2.CenterCrop(6), v2.SanitizeBoundingBoxes(),
            v2.ToDtype(torch.float32, scale=True), v2.Normalize([0.5] * 3, [0.2] * 3),
            v2.ConvertBoundingBoxFormat("CXCYWH"), v2.ToPureTensor(),
        ])
        target = {"boxes": things[3], "labels": torch.tensor([4, 5])}
        result["composed"] = steps(Image.fromarray(PIXELS.transpose(1, 2, 0)), target)
    """,
    "boxes keep their class on the way from a loader's worker": """
        from torchvision import ops, tv_tensors
        boxes = tv_tensors.BoundingBoxes([[1.0, 2, 7, 8]], format="XYXY", canvas_size=(13, 17))
        ((got,),) = torch.utils.data.DataLoader([boxes], num_workers=1, collate_fn=list)
        result = got, type(got).__name__, got.canvas_size, ops.roi_align(FLOATS[None], [got], 2)
    """,
    "every random transform runs": """
        from torchvision.transforms import v2
        result = []
        for t in (transforms, v2):
            for step in [
                t.RandomResizedCrop(8), t.RandomCrop(8, 2), t.ColorJitter(0.4, 0.4, 0.4, 0.1),
                t.RandomRotation(20), t.RandomAffine(9, (0.1, 0.1), (0.9, 1.1), 4),
                t.RandomErasing(1.0),
                t.RandomPerspective(p=1.0), t.GaussianBlur(3), t.ElasticTransform(sigma=1.0),
                t.AutoAugment(), t.RandAugment(9), t.TrivialAugmentWide(), t.AugMix(),
                t.RandomChoice([t.RandomGrayscale(1.0), t.RandomInvert(1.0)]),
            ]:
                out = step(BYTES)
                result.append([list(out.shape), out.dtype == torch.uint8])
        for step in (v2.MixUp(num_classes=3), v2.CutMix(num_classes=3)):
            result.append(step(torch.stack([FLOATS] * 2), torch.tensor([0, 2]))[1].sum(1))
    """,
    "datasets": """
        import pathlib, struct
        with tempfile.TemporaryDirectory() as name:
            raw = pathlib.Path(name, "MNIST/raw")
            raw.mkdir(parents=True)
            for split in ("train", "t10k"):
                header = struct.pack(">4i", 2051, 3, 13, 17)
                (raw / f"{split}-images-idx3-ubyte").write_bytes(header + PIXELS.tobytes())
                labels = struct.pack(">2i3B", 2049, 3, 7, 0, 9)
                (raw / f"{split}-labels-idx1-ubyte").write_bytes(labels)
            digits = datasets.MNIST(name, transform=transforms.ToTensor())
            for label, image in zip("abb", BYTES):
                pathlib.Path(name, "folders", label).mkdir(parents=True, exist_ok=True)
                path = f"{name}/folders/{label}/{int(image[0, 0])}.png"
                transforms.ToPILImage()(image).save(path)
            folders = datasets.ImageFolder(f"{name}/folders", transforms.PILToTensor())
            result = [list(torch.utils.data.DataLoader(each, 2)) for each in (digits, folders)]
    """,
    "a dataset's download": """
        import functools, http.server, pathlib, threading
        with tempfile.TemporaryDirectory() as name:
            pathlib.Path(name, "served").write_text("digits")
            handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=name)
            with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
                threading.Thread(target=server.serve_forever, daemon=True).start()
                url = f"http://127.0.0.1:{server.server_port}/served"
                datasets.utils.download_url(url, name, "fetched")
                server.shutdown()
            result = pathlib.Path(name, "fetched").read_text()
    """,
    "drawing": """
        import io
        file, boxes = io.BytesIO(), torch.tensor([[1, 2, 7, 8]])
        utils.save_image([FLOATS, 1 - FLOATS, FLOATS * 2], file, "png", nrow=2, normalize=True)
        result = [
            np.array(Image.open(file)),
            utils.make_grid(FLOATS[:, None], scale_each=True, normalize=True),
            utils.draw_bounding_boxes(BYTES, boxes, colors="red"),
            utils.draw_segmentation_masks(BYTES, BYTES[:2] > 128, 0.5),
            utils.draw_keypoints(BYTES, boxes.view(1, 2, 2), [(0, 1)], colors="blue"),
            utils.flow_to_image(FLOATS[:2] - 0.5), torchvision.ops.masks_to_boxes(BYTES > 240),
        ]
    """,
    "weights come from PyTorch's cache, with their preprocessing": """
        weights = models.SqueezeNet1_1_Weights.DEFAULT
        with tempfile.TemporaryDirectory() as name:
            torch.hub.set_dir(name)
            import os
            os.mkdir(f"{name}/checkpoints")
            path = f"{name}/checkpoints/{os.path.basename(weights.url)}"
            torch.save(filled(models.squeezenet1_1()).state_dict(), path)
            model = models.get_model("squeezenet1_1", weights="DEFAULT").eval()
        result = model(weights.transforms(crop_size=32, resize_size=34)(BYTES)[None])
    """,
    "Mask R-CNN detects and trains": """
        from torchvision.models.detection import MaskRCNN, anchor_utils, backbone_utils
        layers = [nn.Conv2d(3, 8, 3, 4, 1), nn.Conv2d(8, 8, 3, 2, 1)]
        levels = {"0": "0", "1": "1"}
        backbone = backbone_utils.BackboneWithFPN(nn.Sequential(*layers), levels, [8, 8], 8)
        anchors = anchor_utils.AnchorGenerator(((12,), (24,), (48,)), ((0.5, 1.0),) * 3)
        # So many are sampled that the samplers take every box, whatever they draw.
        model = filled(MaskRCNN(
            backbone, 3, min_size=48, max_size=64, rpn_anchor_generator=anchors,
            rpn_post_nms_top_n_train=20, rpn_post_nms_top_n_test=20, box_detections_per_img=3,
            rpn_batch_size_per_image=4000,
        ))
        images = [FLOATS, FLOATS.flip(1)[:, :, :12]]
        found = model(images)
        target = {"boxes": torch.tensor([[2.0, 1, 9, 8]]), "labels": torch.tensor([2])}
        targets = [{**target, "masks": (x[:1] > 0.5).byte()} for x in images]
        losses = model.train()(images, targets)
        sum(losses.values()).backward()
        result = found, losses, layers[0].weight.grad / layers[0].weight.grad.abs().max()
    """,
}
TOLERANCES = {"rtol": 1e-4, "atol": 1e-4}

test_matches_torchvision = matches_pytorch_with_libraries(CASES, PRELUDE + SHARED, **TOLERANCES)
