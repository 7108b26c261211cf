"""Readers and the model file, on inputs that hypothesis draws from a fixed seed."""

import csv
import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import glassnet as gn
from glassnet.data.images.photos import open_photo
from glassnet.data.tables.rows import read_splits
from glassnet.models.classifier import Classifier
from glassnet.models.nets import NETS
from glassnet.tasks.text.pairs import read_pairs

CELLS = st.text(st.characters(exclude_categories=["Cs", "Cc"], include_characters="\n\t"), max_size=8).map(str.strip)
SEEDS = st.integers(0, 2**32 - 1)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("drawn")


@given(
    st.lists(st.tuples(CELLS, CELLS), min_size=1, max_size=6), st.sampled_from(",;\t|"), st.booleans(), st.booleans()
)
def test_any_cells_come_back_from_a_csv(folder, rows, separator, titled, quoted):
    with (folder / "t.csv").open("w", newline="", encoding="utf-8-sig" if titled else "utf-8") as file:
        writer = csv.writer(file, delimiter=separator, quoting=csv.QUOTE_ALL if quoted else csv.QUOTE_MINIMAL)
        writer.writerows(
            [["A title"], []] * titled + [["N", "First", "Second"], *([i, *row] for i, row in enumerate(rows))]
        )
    columns = read_splits(folder / "t.csv", ["first"])["all"].columns
    assert list(zip(columns["First"], columns["Second"], strict=True)) == rows


@given(SEEDS, st.sampled_from(["png", "tiff", "bmp", "ppm"]), st.integers(1, 9), st.integers(1, 9), st.booleans())
def test_a_lossless_image_comes_back_whatever_its_name(folder, seed, kind, height, width, grey):
    image = np.random.default_rng(seed).integers(256, size=(height, width, 3)[: 3 - grey], dtype=np.uint8)
    Image.fromarray(image).save(folder / "a.JPG", kind)
    assert np.array_equal(open_photo(folder / "a.JPG"), image)


@given(SEEDS, st.sampled_from(["png", "jpeg", "gif", "webp", "npz", "csv", "tsv", "xlsx", "safetensors"]))
def test_a_damaged_file_is_read_or_refused_but_never_crashes(folder, model_file, seed, kind):
    draws, buffer, path = np.random.default_rng(seed), io.BytesIO(), folder / f"damaged.{kind}"
    if kind == "npz":
        np.savez_compressed(buffer, images=np.zeros((2, 4, 4), np.uint8), labels=[0, 1])
    elif kind in ("csv", "tsv"):
        buffer.write(b'image,label\n"a\tb.png",c\n' * 3)
    elif kind == "xlsx":
        from openpyxl import Workbook

        (book := Workbook()).active.append(["image", "label"])
        book.save(buffer)
    elif kind == "safetensors":
        buffer.write(model_file.read_bytes())
    else:
        Image.fromarray(draws.integers(256, size=(9, 9, 3), dtype=np.uint8)).save(buffer, kind)
    content = np.frombuffer(buffer.getvalue(), np.uint8).copy()
    content[draws.integers(min(len(content), 5000 if kind == "xlsx" else 600), size=3)] = draws.integers(128, size=3)
    path.write_bytes(content.tobytes())
    readers = {
        "npz": gn.read_data,
        "csv": gn.read_data,
        "xlsx": gn.read_data,
        "tsv": read_pairs,
        "safetensors": gn.load,
    }
    try:
        assert readers.get(kind, open_photo)(path) is not None
    except gn.InputError as error:
        assert str(error).endswith(".")


@given(
    SEEDS, st.sampled_from(sorted(NETS)), st.lists(st.text(max_size=6), min_size=2, max_size=4), st.sampled_from([1, 3])
)
def test_a_saved_model_is_the_same_model(folder, seed, name, classes, channels):
    draws = np.random.default_rng(seed)
    size = draws.integers(10, 15, size=2).tolist()
    options = {"channels": channels, "size": size, "classes": len(classes)}
    preprocess = gn.Preprocess(
        size=size, channels=channels, mean=draws.random(channels), std=0.1 + draws.random(), letterbox=bool(seed % 2)
    )
    clf = Classifier(
        NETS[name].build(**options), preprocess, classes, architecture={"kind": "net", "name": name, "options": options}
    )
    loaded, image = (
        gn.load(gn.save(clf, folder / "m.safetensors")),
        draws.integers(256, size=(17, 23, 3), dtype=np.uint8),
    )
    assert (loaded.classes, loaded.preprocess) == (clf.classes, clf.preprocess)
    assert np.array_equal(loaded.predict(image).logits, clf.predict(image).logits)
