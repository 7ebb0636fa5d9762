"""Images with boxes: a plain folder with a ``boxes.csv``, or the INRIA, VOC or COCO layout."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import NamedTuple
from xml.etree import ElementTree

import numpy as np

from sparsebook.datasets.location import benchmark_folder
from sparsebook.datasets.tables import read_table
from sparsebook.storage import PathLike

CORNERS = ("xmin", "ymin", "xmax", "ymax")
_SUFFIXES = {".bmp", ".gif", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"}
_INRIA_BOX = re.compile(r"Bounding box.*: *\((\d+), *(\d+)\) *- *\((\d+), *(\d+)\)")


@dataclass(frozen=True)
class LabelledImages:
    """Image files and, for each, an (n, 4) array of `boxes` with their n `labels`.

    `ignored` marks the boxes that are neither objects to find nor background: crowds in COCO
    and difficult objects in VOC.
    """

    files: list[Path]
    boxes: list[np.ndarray]
    labels: list[np.ndarray]
    ignored: list[np.ndarray]

    @property
    def classes(self) -> list[str]:
        """The labels that occur, sorted."""
        return sorted({str(label) for labels in self.labels for label in labels})

    def of_class(self, label: str | None = None) -> tuple[list[np.ndarray], list[np.ndarray]]:
        """Each image's objects with this label, and its regions to ignore."""
        if label not in self.classes and (label is not None or len(self.classes) > 1):
            raise ValueError(f"Choose one of the labels: {', '.join(map(repr, self.classes))}.")
        objects, regions = [], []
        for boxes, labels, ignored in zip(self.boxes, self.labels, self.ignored, strict=True):
            chosen = np.full(len(boxes), True) if label is None else labels == label
            objects.append(boxes[chosen & ~ignored])
            regions.append(boxes[chosen & ignored])
        return objects, regions

    def subset(self, indices: Iterable[int]) -> "LabelledImages":
        """The images at `indices`."""
        chosen = list(indices)
        columns = (self.files, self.boxes, self.labels, self.ignored)
        return LabelledImages(*([column[i] for i in chosen] for column in columns))  # type: ignore


class _Entry(NamedTuple):
    image: str
    box: list[float] | None = None  # None lists an image that may have no objects
    label: str = ""
    ignored: bool = False


def load_folder(folder: PathLike) -> LabelledImages:
    """Read the images under `folder` with their boxes, in whichever of these layouts it has.

    - ``boxes.csv`` with the columns image, xmin, ymin, xmax, ymax and optionally label. An image
      is named by its path from the folder, or just its name. One without a row has no objects.
    - INRIA: ``annotations/*.txt``, beside ``pos`` and ``neg``.
    - PASCAL VOC: ``Annotations/*.xml``.
    - COCO: one ``*.json`` file, in the folder or in ``annotations``.
    """
    root = Path(folder)
    if not root.is_dir():
        raise ValueError(f"{root} is not a folder.")
    layouts = (
        ("boxes.csv", _csv_entries, True),
        ("annotations/*.txt", _inria_entries, True),
        ("Annotations/*.xml", _voc_entries, False),
        ("annotations/*.json", _coco_entries, False),
        ("*.json", _coco_entries, False),
    )
    for pattern, read, unlisted_are_empty in layouts:
        sources = [path for path in sorted(root.glob(pattern)) if not path.name.startswith(".")]
        if len(sources) > 1 and read is _coco_entries:
            raise ValueError(f"{root} has several JSON files. Keep one COCO file to a folder.")
        if sources:
            return _collect(root, sources, read, unlisted_are_empty)
    raise ValueError(
        f"{root} has no boxes.csv (columns image,{','.join(CORNERS)}), and no annotations in the "
        "INRIA, VOC or COCO layout."
    )


def load_inria(split: str) -> LabelledImages:
    """The "train" or "test" half of Dalal and Triggs's INRIA Person set.

    As in the usual protocol, the test half keeps only the images that show people.
    """
    root = benchmark_folder("inria", source="pascal.inrialpes.fr/data/human or a mirror")
    data = load_folder(root / split if (root / split).is_dir() else root / split.title())
    return data.subset(i for i, boxes in enumerate(data.boxes) if split == "train" or len(boxes))


def image_files(folder: Path) -> list[Path]:
    """Every picture under `folder` that is not hidden, sorted."""
    return [
        path
        for path in sorted(folder.rglob("*"))
        if path.suffix.lower() in _SUFFIXES
        and not any(part.startswith(".") for part in path.relative_to(folder).parts)
    ]


def _collect(
    root: Path, sources: list[Path], read: Callable[[Path], Iterator[_Entry]], keep_all: bool
) -> LabelledImages:
    files = image_files(root)
    by_name = defaultdict(list)
    for file in files:
        by_name[file.name].append(file)
    found: dict[Path, list[_Entry]] = {file: [] for file in files if keep_all}
    for source in sources:
        try:
            entries = list(read(source))
        except (ElementTree.ParseError, json.JSONDecodeError, KeyError, TypeError) as error:
            raise ValueError(f"{source} is damaged or in another format: {error!r}") from error
        for entry in entries:
            path = PurePosixPath(entry.image.replace("\\", "/"))
            matches = [root / path] if (root / path) in by_name[path.name] else by_name[path.name]
            if len(matches) != 1:
                state = (
                    "fits several files; give its folder too" if matches else f"is not in {root}"
                )
                raise ValueError(f"{source}: the image {entry.image!r} {state}.")
            if entry.box and not (entry.box[0] < entry.box[2] and entry.box[1] < entry.box[3]):
                raise ValueError(
                    f"{source}: the box {entry.box} of {entry.image!r} has no area. Expected "
                    "xmin, ymin, xmax, ymax, and not a width and a height."
                )
            found.setdefault(matches[0], []).extend([entry] if entry.box else [])
    return LabelledImages(
        list(found),
        [np.array([e.box for e in group], float).reshape(-1, 4) for group in found.values()],
        [np.array([e.label for e in group], str) for group in found.values()],
        [np.array([e.ignored for e in group], bool) for group in found.values()],
    )


def _csv_entries(file: Path) -> Iterator[_Entry]:
    table = read_table(file, ("image", *CORNERS), optional=("label",), text=("image", "label"))
    for i, image in enumerate(table["image"].tolist()):
        box = [float(table[corner][i]) for corner in CORNERS]
        yield _Entry(image, box, str(table["label"][i]) if "label" in table else "")


def _inria_entries(file: Path) -> Iterator[_Entry]:
    for corners in _INRIA_BOX.findall(file.read_text("latin-1")):
        yield _Entry(f"pos/{file.stem}.png", [float(value) for value in corners])


def _voc_entries(file: Path) -> Iterator[_Entry]:
    annotation = ElementTree.parse(file)
    image = annotation.findtext("filename", f"{file.stem}.jpg").strip()
    yield _Entry(image)
    for item in annotation.findall("object"):
        xmin, ymin, xmax, ymax = (float(item.findtext(f"bndbox/{c}")) for c in CORNERS)  # type: ignore
        box = [xmin - 1, ymin - 1, xmax, ymax]  # VOC counts whole pixels from 1
        difficult = item.findtext("difficult", "0").strip() == "1"
        yield _Entry(image, box, item.findtext("name", "").strip(), difficult)


def _coco_entries(file: Path) -> Iterator[_Entry]:
    content = json.loads(file.read_bytes())
    images = {image["id"]: image["file_name"] for image in content["images"]}
    names = {category["id"]: category["name"] for category in content["categories"]}
    yield from map(_Entry, images.values())
    for item in content["annotations"]:
        x, y, width, height = item["bbox"]
        if width > 0 and height > 0:  # COCO itself has a few empty boxes
            box, crowd = [x, y, x + width, y + height], bool(item.get("iscrowd"))
            yield _Entry(images[item["image_id"]], box, names[item["category_id"]], crowd)
