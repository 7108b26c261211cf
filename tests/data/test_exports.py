"""Data as Hugging Face, Roboflow, Kaggle and hospitals export it."""

import json
import shutil

import numpy as np
import pydicom
import pytest
import tifffile
from PIL import Image
from samples import write_image

import glassnet as gn
from glassnet.data import Frame, ImageStore
from glassnet.data.holdout import hold_out_images
from glassnet.data.images.photos import bits_used, open_photo

COLOURS = {"blue": (0, 0, 200), "red": (200, 0, 0)}
LABELS = ["red", "blue", "blue"] * 2


def is_read_right(data, count=6):
    images = ImageStore.of(data, Frame((4, 4)))
    seen = ["red" if image[0].mean() > 100 else "blue" for image in images.stored]
    return len(seen) == count and seen == [data.classes[label] for label in images.data.labels]


def put(folder, pattern="{}.png"):
    for i, label in enumerate(LABELS):
        write_image(folder / pattern.format(i), COLOURS[label])


def test_hugging_faces_json_lines_in_splits(tmp_path):
    for split in ("train", "test"):
        put(tmp_path / split)
        rows = (json.dumps({"file_name": f"{i}.png", "label": label}) for i, label in enumerate(LABELS))
        (tmp_path / split / "metadata.jsonl").write_text("\n".join(rows) + "\n")
    assert is_read_right(data := gn.read_data(tmp_path), 12) and data.split_names() == "train + test"
    (tmp_path / "test/metadata.jsonl").write_text(
        '{"file_name": "0.png", "label": ["red", "blue"]}\n{"file_name": "1.png", "label": []}'
    )
    assert gn.read_data(tmp_path).scored().targets.tolist() == [[1, 1], [0, 0]]


def test_parquet_shards_with_their_names_of_classes(tmp_path):
    import datasets

    features = datasets.Features({"image": datasets.Image(), "label": datasets.ClassLabel(names=["red", "blue"])})
    images = [Image.new("RGB", (8, 8), COLOURS[label]) for label in LABELS]
    (tmp_path / "data").mkdir()
    for name, labels in (
        ("train-0-of-2", LABELS),
        ("train-1-of-2", LABELS),
        ("validation-0", LABELS),
        ("test-0", [-1] * 6),
    ):
        datasets.Dataset.from_dict({"image": images, "label": labels}, features).to_parquet(
            tmp_path / f"data/{name}.parquet"
        )
    assert is_read_right(data := gn.read_data(tmp_path), 18) and data.split_names() == "train + val"
    assert data.classes == ("red", "blue")
    assert is_read_right(gn.read_data(tmp_path / "data/validation-0.parquet"))


def test_roboflows_one_hot_columns_also_in_a_zip(tmp_path):
    for split in ("train", "valid"):
        put(tmp_path / "export" / split)
        rows = (f"{i}.png, {int(label == 'blue')}, {int(label == 'red')}" for i, label in enumerate(LABELS))
        (tmp_path / "export" / split / "_classes.csv").write_text("\n".join(["filename, blue, red", *rows]))
    archive = shutil.make_archive(tmp_path / "all", "zip", tmp_path, "export")
    assert is_read_right(gn.read_data(tmp_path / "export"), 12) and is_read_right(gn.read_data(archive), 12)


def test_kaggles_ids(tmp_path):
    put(tmp_path / "train_images", "a{}.png")
    (tmp_path / "train.csv").write_text("id,label\n" + "".join(f"a{i},{label}\n" for i, label in enumerate(LABELS)))
    assert is_read_right(gn.read_data(tmp_path))
    assert gn.train(tmp_path / "train.csv", net="4", epochs=1).classifier.classes == ("blue", "red")


@pytest.mark.parametrize("name", ["a.zip", "a.parquet", "a.jsonl"])
def test_a_damaged_export_gets_one_message(tmp_path, name):
    (tmp_path / name).write_text("not what it says")
    with pytest.raises(gn.InputError, match=name):
        gn.read_data(tmp_path / name)


@pytest.mark.parametrize("planar", ["contig", "separate"])
def test_a_colour_tiff_of_floats(tmp_path, planar):
    values = np.random.default_rng(0).random((6, 8, 3), dtype=np.float32)
    stored = values if planar == "contig" else values.transpose(2, 0, 1)
    tifffile.imwrite(tmp_path / "a.tif", stored, photometric="rgb", planarconfig=planar)
    assert np.array_equal(open_photo(tmp_path / "a.tif"), np.rint(values * 255))


def test_twelve_bits_in_a_colour_tiff(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", np.full((4, 4, 3), 2048, np.uint16), photometric="rgb")
    assert bits_used([tmp_path / "a.tif"]) == 12 and np.asarray(open_photo(tmp_path / "a.tif", 12)).max() == 128


def dicom(path, values, photometric="MONOCHROME2", bits=12, **tags):
    header = pydicom.Dataset()
    header.SOPClassUID = pydicom.uid.SecondaryCaptureImageStorage
    header.set_pixel_data(np.asarray(values, np.uint16), photometric, bits)
    header.update(tags)
    path.parent.mkdir(parents=True, exist_ok=True)
    header.save_as(path, enforce_file_format=True)
    return path


@pytest.mark.parametrize(
    ("options", "levels"),
    [
        ({}, [0, 62, 68, 255]),
        ({"photometric": "MONOCHROME1"}, [255, 193, 187, 0]),
        (
            {"RescaleSlope": 1, "RescaleIntercept": -1000, "WindowCenter": [50, 9], "WindowWidth": [200, 9]},
            [0, 64, 192, 255],
        ),
    ],
)
def test_dicom_is_shown_as_a_viewer_shows_it(tmp_path, options, levels):
    shown = np.asarray(open_photo(dicom(tmp_path / "a.dcm", [[0, 1000, 1100, 4095]], **options)))
    np.testing.assert_allclose(shown[0], levels, atol=1)


def test_dicom_headers_give_confounds_and_patients_but_no_names(tmp_path):
    for i in range(120):
        tags = {
            "Manufacturer": "AB"[i % 2],
            "PatientID": f"SECRET{i % 40}",
            "PatientName": "SECRET",
            "PatientAge": "093Y",
        }
        folder = tmp_path / "scans" / ("test" if i >= 100 else "train") / ("well", "ill")[i % 2]
        dicom(folder / f"{i}.dcm", np.random.default_rng(i).integers(4096, size=(16, 16)), StudyDate="19990101", **tags)
    (folder / "damaged.dcm").write_bytes(b"SECRET")
    data = gn.read_data(tmp_path / "scans")
    held = hold_out_images(data, 0.3, seed=0)
    assert set(data.patients[held]) & set(data.patients[~held]) <= {""} and set(data.columns["age"]) == {"90", ""}
    report = gn.audit(None, data, words=False)
    assert report["shortcut.confound"].status == "problem" and "manufacturer" in report["shortcut.confound"].summary
    assert (report["data.duplicates"].status, report["data.duplicates"].details["of_shared_patients"]) == (
        "problem",
        20,
    )
    page = report.save(tmp_path / "report.html")
    assert not any(
        secret in file.read_text() for file in (page, page.with_suffix(".json")) for secret in ("SECRET", "19990101")
    )
