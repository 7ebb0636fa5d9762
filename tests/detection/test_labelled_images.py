import json

import pytest
from PIL import Image

from sparsebook.datasets.boxes import load_folder, load_inria
from sparsebook.datasets.location import MissingDataError

HEADER = "image,xmin,ymin,xmax,ymax\n"


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        if text is None:
            Image.new("RGB", (8, 8)).save(folder / name)
        else:
            (folder / name).write_text(text, "utf-8")
    return folder


def by_name(data, label=None):
    objects, regions = data.of_class(label)
    rows = zip(data.files, objects, regions, strict=True)
    return {file.name: (boxes.tolist(), ignore.tolist()) for file, boxes, ignore in rows}


@pytest.mark.parametrize(
    "table",
    [
        HEADER + "a.png,1,2,3.5,4\n",
        HEADER + "pos\\a.png,1,2,3.5,4\n",
        "\ufeffImage;XMIN;YMIN;XMAX;YMAX\r\n\r\npos/a.png;1;2;3,5;4\r\n;;;;\r\n",
    ],
)
def test_a_plain_folder_lists_unlabelled_images_as_empty(tmp_path, table):
    files = {"boxes.csv": table, "pos/a.png": None, "neg/b.JPG": None, "neg/._b.jpg": "junk"}
    expected = {"a.png": ([[1, 2, 3.5, 4]], []), "b.JPG": ([], [])}
    assert by_name(load_folder(write(tmp_path, files))) == expected


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("c.png,1,2,3,4", "'c.png' is not in"),
        ("a.png,1,2,3,4", "several files"),
        ("x/a.png,5,5,3,4", "not a width and a height"),
        ("x/a.png,1,two,3,4", "line 2"),
    ],
)
def test_bad_rows_are_named(tmp_path, row, message):
    write(tmp_path, {"boxes.csv": HEADER + row, "x/a.png": None, "y/a.png": None})
    with pytest.raises(ValueError, match=message):
        load_folder(tmp_path)


def test_voc_layout(tmp_path):
    box = "<bndbox><xmin>2</xmin><ymin>3</ymin><xmax>5</xmax><ymax>7</ymax></bndbox>"
    items = [("cat", 0), ("cat", 1), ("dog", 0)]
    objects = "".join(
        f"<object><name>{name}</name><difficult>{hard}</difficult>{box}</object>"
        for name, hard in items
    )
    xml = f"<annotation><filename>a.jpg</filename>{objects}</annotation>"
    files = {"Annotations/a.xml": xml, "JPEGImages/a.jpg": None, "SegmentationClass/a.png": None}
    data = load_folder(write(tmp_path, files))
    assert by_name(data, "cat") == {"a.jpg": ([[1, 2, 5, 7]], [[1, 2, 5, 7]])}
    with pytest.raises(ValueError, match="'cat', 'dog'"):
        data.of_class()


def test_coco_layout(tmp_path):
    content = {
        "images": [{"id": 7, "file_name": "a.jpg"}, {"id": 8, "file_name": "b.jpg"}],
        "categories": [{"id": 1, "name": "cat"}],
        "annotations": [
            {"image_id": 7, "category_id": 1, "bbox": [1, 2, 3, 4], "iscrowd": 0},
            {"image_id": 7, "category_id": 1, "bbox": [0, 0, 8, 8], "iscrowd": 1},
        ],
    }
    write(tmp_path, {"i.json": json.dumps(content), "images/a.jpg": None, "images/b.jpg": None})
    expected = {"a.jpg": ([[1, 2, 4, 6]], [[0, 0, 8, 8]]), "b.jpg": ([], [])}
    assert by_name(load_folder(tmp_path)) == expected
    with pytest.raises(ValueError, match="damaged"):
        load_folder(write(tmp_path, {"i.json": "{}"}))


def test_inria_in_the_publishers_layout(tmp_path, monkeypatch):
    monkeypatch.setenv("SPARSEBOOK_DATA", str(tmp_path))
    with pytest.raises(MissingDataError, match="inrialpes"):
        load_inria("test")
    line = 'Bounding box for object 1 "PASperson" (Xmin, Ymin) - (Xmax, Ymax) : (1, 2) - (3, 6)'
    files = {"annotations/a.txt": line, "pos/a.png": None, "neg/b.png": None}
    write(tmp_path / "inria/Test", files)
    assert by_name(load_inria("test")) == {"a.png": ([[1, 2, 3, 6]], [])}


def test_inria_has_its_published_counts(benchmark_data):
    data = load_inria("test")
    assert (len(data.files), sum(map(len, data.boxes))) == (288, 589)
