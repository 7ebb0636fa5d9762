"""``sparsebook detect``: find pedestrians, or a trained model's objects, in pictures."""

import codecs
import csv
import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain, count
from pathlib import Path
from typing import IO, Any


def register(commands: Any) -> None:
    parser = commands.add_parser("detect", help="find pedestrians in pictures; write boxes as CSV")
    parser.add_argument("images", nargs="+", type=Path, metavar="IMAGE", help="files or folders")
    parser.add_argument("--model", help="a shipped detector's name, or a file from `train`")
    parser.add_argument("--output", type=Path, metavar="FILE.csv", help="default: standard output")
    parser.add_argument("--annotate", type=Path, metavar="DIR", help="also save marked pictures")
    parser.add_argument(
        "--min-score",
        type=float,
        metavar="SCORE",
        help="default: the model's own threshold; -100 also lists the doubtful boxes",
    )
    parser.add_argument(
        "--upsample",
        type=int,
        choices=range(4),
        default=0,
        help="octaves of enlargement: 1 finds people from 50 pixels tall, not 100",
    )
    parser.add_argument("--exact", action="store_true", help="use the exact pyramid")
    parser.set_defaults(run=run)


def run(arguments: Namespace) -> int:
    from sparsebook import detection
    from sparsebook.datasets.boxes import CORNERS, image_files
    from sparsebook.images import read_image
    from sparsebook.progress import progress_bar

    detector = detection.load(arguments.model) if arguments.model else detection.load()
    least = detector.threshold if arguments.min_score is None else arguments.min_score
    files = [f for p in arguments.images for f in (p.is_dir() and image_files(p)) or [p]]
    if arguments.annotate:
        arguments.annotate.mkdir(parents=True, exist_ok=True)
    header, n_skipped = ",".join(["image", *CORNERS, "score"]) + "\n", 0
    with _table_file(arguments.output, header) as stream:
        table = csv.writer(stream, lineterminator="\n")
        stream.write(header)
        for file in progress_bar(files, label="images", show=not stream.isatty()):
            try:
                image = read_image(file)
                found = detector.detect(
                    image, fast=not arguments.exact, upsample=arguments.upsample
                )
                found = found[found.scores >= least]
                for box, score in zip(found.boxes, found.scores, strict=True):
                    table.writerow([_as_text(file), *(f"{x:.1f}" for x in box), f"{score:.3f}"])
                stream.flush()
                if arguments.annotate:
                    _annotate(image, found, _unused_name(arguments.annotate, file.stem))
            except BrokenPipeError:
                raise
            except (ValueError, OSError) as error:
                print(f"sparsebook: skipped {file}: {error}", file=sys.stderr)
                n_skipped += 1
        if n_skipped == len(files):
            raise ValueError("No picture could be read.")
    return int(n_skipped > 0)


@contextmanager
def _table_file(path: Path | None, header: str) -> Iterator[IO[str]]:
    """Where the rows go. A new file grows row by row; earlier detections stay until the end."""
    from sparsebook.storage import atomic_write

    if path is None:
        yield sys.stdout
        return
    if path.suffix.lower() != ".csv":
        raise ValueError(f"--output {path} must end in .csv.")
    earlier = path.read_bytes() if path.exists() else b""
    if earlier and not earlier.startswith(header.encode()):
        raise ValueError(f"{path} exists, and is not from `detect`. Choose another --output.")
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with atomic_write(path) if earlier else path.open("wb") as file:
            yield codecs.getwriter("utf-8")(file, "surrogateescape")  # type: ignore[misc]
    except BaseException:
        if not earlier and path.is_file() and path.read_bytes() == header.encode():
            path.unlink()  # it would read as "nobody found"
        raise


def _as_text(file: Path) -> str:
    """The same path, spelled so that a spreadsheet does not take it for a formula."""
    return f"./{file}" if str(file).startswith(tuple("=+-@\t\r")) else str(file)


def _unused_name(folder: Path, stem: str) -> Path:
    endings = chain([""], (f"-{n}" for n in count(2)))
    paths = (folder / f"{stem}-boxes{ending}.jpg" for ending in endings)
    return next(path for path in paths if not path.exists())


def _annotate(image: Any, found: Any, path: Path) -> None:
    from PIL import Image, ImageDraw
    from skimage.util import img_as_ubyte

    picture = Image.fromarray(img_as_ubyte(image))
    pen, width = ImageDraw.Draw(picture), max(2, max(picture.size) // 400)
    for box, score in zip(found.boxes.tolist(), found.scores, strict=True):
        pen.rectangle(box, outline="yellow", width=width)
        corner = (max(box[0], 0), max(box[1] - 9 * width, 0))
        style = {"font_size": 7 * width, "stroke_width": 1, "stroke_fill": "black"}
        pen.text(corner, f"{score:.1f}", "yellow", **style)  # type: ignore[arg-type]
    picture.save(path, quality=90)
