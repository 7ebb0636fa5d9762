"""``sparsebook train``: train a detector on a folder of images and boxes."""

from argparse import BooleanOptionalAction, Namespace
from pathlib import Path
from typing import Any


def register(commands: Any) -> None:
    parser = commands.add_parser("train", help="train a detector on your images and boxes")
    parser.add_argument(
        "folder",
        type=Path,
        help="images with a boxes.csv (image,xmin,ymin,xmax,ymax), or the VOC or COCO layout",
    )
    parser.add_argument(
        "--output",
        type=Path,
        default=Path("detector.npz"),
        metavar="FILE",
        help="a new file; default: detector.npz",
    )
    parser.add_argument(
        "--method", default="acf", help="acf (default), refined, contrast, icf, dpm, hog, haar"
    )
    parser.add_argument("--label", help="the class to learn, if the boxes have several")
    parser.add_argument(
        "--exhaustive",
        action=BooleanOptionalAction,
        help="whether every object has a box, so that the rest of its image is background; "
        "default: only if fewer than a third of the images are without boxes",
    )
    parser.add_argument("--no-mirror", action="store_true", help="mirror images are not objects")
    parser.add_argument("--seed", type=int, default=0)
    parser.set_defaults(run=run)


def run(arguments: Namespace) -> None:
    from sparsebook import detection
    from sparsebook.datasets.boxes import load_folder

    output = arguments.output
    if output.exists():
        raise ValueError(f"{output} exists. Move it, or choose another --output.")
    data = load_folder(arguments.folder)
    objects, ignore = data.of_class(arguments.label)
    checkpoint = output.with_name(f"{output.name}.checkpoint")
    detector = detection.train(
        data.files,
        objects,
        method=arguments.method,
        ignore=ignore,
        exhaustive=arguments.exhaustive,
        mirror=not arguments.no_mirror,
        seed=arguments.seed,
        checkpoint=checkpoint,
    )
    detector.save(output)
    checkpoint.unlink()
    height, width = detector.window.size
    print(f"Wrote {output}, which finds objects from {width:.0f}×{height:.0f} pixels up.")
    print(f"Try it: sparsebook detect --model {output} IMAGE")
