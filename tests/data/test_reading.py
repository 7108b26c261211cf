import gzip

import numpy as np
import openpyxl
import pytest
from PIL import Image
from samples import write_image

import glassnet as gn
from glassnet.data import Frame, ImageStore
from glassnet.data.holdout import hold_out
from glassnet.data.images import store
from glassnet.data.images.mask_files import given_masks


def pairs(data):
    return [(name, data.classes[label]) for name, label in zip(data.names, data.labels, strict=True)]


def test_splits_clutter_and_spelling(tmp_path):
    for name in ("train/husky/a.jpg", "train/wolf/deep/b.PNG", "Test/Husky/c.jpg", "train/wolf/._b.png"):
        write_image(tmp_path / name)
    for name in ("__MACOSX/train/x.jpg", "train/.ipynb_checkpoints/x.jpg"):
        write_image(tmp_path / name)
    (tmp_path / "train/husky/Thumbs.db").touch()
    data = gn.read_data(tmp_path)
    assert (len(data), data.classes) == (3, ("husky", "wolf"))
    assert pairs(data.scored()) == [("Test/Husky/c.jpg", "husky")]


def test_a_class_may_be_called_train(tmp_path):
    for name in ("train/a.jpg", "bus/b.jpg"):
        write_image(tmp_path / name)
    assert gn.read_data(tmp_path).classes == ("bus", "train")


@pytest.mark.parametrize("budget", [0, 2**20])
def test_bad_files_are_skipped_and_named_whether_stored_or_streamed(tmp_path, monkeypatch, budget):
    monkeypatch.setattr(store, "MEMORY_BUDGET", budget)
    write_image(tmp_path / "a/1.png", (255, 0, 0))
    write_image(tmp_path / "b/3.png", (0, 0, 255))
    (tmp_path / "a/2.png").touch()
    images = ImageStore.of(gn.read_data(tmp_path), Frame((4, 4)))
    assert images.data.skipped == ({"path": str(tmp_path / "a/2.png"), "reason": "the file is empty"},)
    assert images.data.labels.tolist() == [0, 1]
    assert images.pixels(np.array([1, 0]))[:, :, 0, 0].tolist() == [[0, 0, 1], [1, 0, 0]]


@pytest.mark.parametrize(
    "text",
    [
        "image,label\nx/a.png,cat\nb é.png,dog\n",
        "\ufeffLabel;Image\r\ncat;x\\a.png\r\n;\r\n\r\ndog;b é.png\r\n",
        'My photos,,\n\n,file_name,class\n0, x/a.png ,cat\n1,"b é.png",dog',
        "sep=\t\nimage\tlabel\nx/a.png\tcat\nb é.png\tdog\n",
    ],
)
def test_manifests_as_people_save_them(tmp_path, text):
    (tmp_path / "m.csv").write_bytes(text.encode())
    assert pairs(gn.read_data(tmp_path / "m.csv")) == [("x/a.png", "cat"), ("b é.png", "dog")]


def test_a_workbook(tmp_path):
    book = openpyxl.Workbook()
    for row in (["Photos"], [], ["image", "label"], ["a.png", 1], ["b.png", 2.0]):
        book.active.append(row)
    book.save(tmp_path / "m.xlsx")
    assert pairs(gn.read_data(tmp_path / "m.xlsx")) == [("a.png", "1"), ("b.png", "2")]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"image,label\na.png,cat\na.png,dog\n", "another label than an earlier line"),
        (b"image,breed\na.png,cat\n", "--target"),
        (b"a.png,cat\n", "no header"),
        (b"image,label\na,b.png,cat\n", "Line 2"),
        (b"image,label,split\na.png,cat,tset\n", "tset"),
        (b"image,label\n\xe9.png,cat\n", "UTF-8"),
    ],
)
def test_a_bad_manifest_names_its_fault(tmp_path, content, cause):
    (tmp_path / "m.csv").write_bytes(content)
    with pytest.raises(gn.InputError, match=cause):
        gn.read_data(tmp_path / "m.csv")


def test_npz_splits_keep_their_class_order(tmp_path):
    for split in ("train", "test"):
        np.savez(tmp_path / split, images=np.zeros((2, 5, 5, 3), np.uint8), labels=[1, 0], classes=["z", "a"])
    data = gn.read_data(tmp_path)
    assert (data.classes, data.scored().labels.tolist()) == (("z", "a"), [1, 0])


def test_a_pickle_in_an_npz_is_not_opened(tmp_path):
    np.savez(tmp_path / "d.npz", images=np.array([{}], dtype=object), labels=[0])
    with pytest.raises(gn.InputError, match="not objects"):
        gn.read_data(tmp_path / "d.npz")


def test_idx(tmp_path):
    images = np.arange(2 * 5 * 6, dtype=np.uint8).reshape(2, 5, 6)
    for name, array in (("train-images-idx3", images), ("train-labels-idx1", np.array([7, 3], np.uint8))):
        header = bytes([0, 0, 8, array.ndim]) + np.array(array.shape, ">u4").tobytes()
        (tmp_path / f"{name}-ubyte.gz").write_bytes(gzip.compress(header + array.tobytes()))
    data = gn.read_data(tmp_path)
    assert np.array_equal(data.sources[..., 0], images)
    assert [data.classes[label] for label in data.labels] == ["7", "3"]


def test_the_held_out_share_is_stratified_on_sorted_rows():
    data = gn.read_data((np.zeros((101, 5, 5), np.uint8), [0] * 80 + [1] * 20 + [2]))
    assert np.bincount(data.labels[hold_out(data.labels, 0.1, seed=0)], minlength=3).tolist() == [8, 2, 0]


def left_half(tmp_path, inside, outside, suffix=".png"):
    write_image(tmp_path / "data/cat/1.jpg", size=(32, 32))
    (tmp_path / "masks/cat").mkdir(parents=True)
    mask = np.where(np.arange(64) < 32, inside, outside).astype(np.uint8)[None].repeat(64, 0)
    Image.fromarray(mask).save(tmp_path / f"masks/cat/1{suffix}")


@pytest.mark.parametrize(("inside", "suffix"), [(1, ".png"), (255, ".bmp")])
def test_masks_of_any_size_and_scale(tmp_path, inside, suffix):
    left_half(tmp_path, inside, 0, suffix)
    mask = given_masks(gn.read_data(tmp_path / "data", masks=tmp_path / "masks"), Frame((8, 8)))[0]
    assert mask.all(0).tolist() == [True] * 4 + [False] * 4


def test_a_trimap_is_never_guessed(tmp_path):
    left_half(tmp_path, 1, 2)
    with pytest.raises(gn.InputError, match="--mask-values"):
        given_masks(gn.read_data(tmp_path / "data", masks=tmp_path / "masks"), Frame((8, 8)))
    data = gn.read_data(tmp_path / "data", masks=tmp_path / "masks", mask_values=[1, 3])
    assert given_masks(data, Frame((8, 8)))[0, :, :4].all()


@pytest.mark.parametrize("drawn_upright", [False, True])
@pytest.mark.parametrize("orientation", [3, 6])
def test_a_rotated_photos_mask_lies_on_its_object(tmp_path, orientation, drawn_upright):
    stored = Image.new("L", (60, 40))
    stored.paste(255, (4, 4, 24, 16))
    for folder in ("data/cat", "masks"):
        (tmp_path / folder).mkdir(parents=True)
    exif = Image.Exif()
    exif[0x0112] = orientation
    stored.save(tmp_path / "data/cat/1.jpg", exif=exif)
    upright = stored.rotate({3: 180, 6: -90}[orientation], expand=True)
    (upright if drawn_upright else stored).save(tmp_path / "masks/1.png")
    data, frame = gn.read_data(tmp_path / "data", masks=tmp_path / "masks"), Frame((20, 20), 1)
    bright = ImageStore.of(data, frame).stored[0, 0] > 127
    assert np.mean(given_masks(data, frame)[0] == bright) > 0.99
