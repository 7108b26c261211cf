import struct

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps
from samples import write_image
from torchvision import transforms

from glassnet.core.errors import InputError
from glassnet.data import Frame
from glassnet.data.images.folders import image_files
from glassnet.data.images.inputs import list_images, to_pixels
from glassnet.data.images.mask_files import read_mask
from glassnet.data.images.photos import Unreadable, open_photo


def test_exif_rotation_is_applied(tmp_path):
    image = Image.new("RGB", (40, 20), "black")
    image.paste("white", (0, 0, 20, 20))
    exif = image.getexif()
    exif[0x0112] = 6
    image.save(tmp_path / "phone.JPG", exif=exif)
    upright = np.asarray(open_photo(tmp_path / "phone.JPG"))
    assert upright.shape == (40, 20, 3)
    assert upright[:15].min() > 240


@pytest.mark.parametrize("suffix", [".png", ".tif", ".pgm"])
def test_sixteen_bits_are_scaled(tmp_path, suffix):
    Image.fromarray(np.full((4, 4), 257 * 100, dtype=np.uint16)).save(tmp_path / f"scan{suffix}")
    assert np.all(np.asarray(open_photo(tmp_path / f"scan{suffix}")) == 100)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_every_orientation_is_pillows_and_is_applied_once(tmp_path, orientation):
    image = Image.fromarray(np.arange(6, dtype=np.uint8).reshape(2, 3))
    image.getexif()[0x0112] = orientation
    image.save(tmp_path / "a.png", exif=image.getexif())
    with Image.open(tmp_path / "a.png") as opened:
        for source in (tmp_path / "a.png", opened, open_photo(opened)):
            assert np.array_equal(open_photo(source), ImageOps.exif_transpose(opened))


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".webp"])
def test_odd_exif_does_not_stop_a_photo(tmp_path, suffix):
    turned_with_text_for_a_number = struct.pack("<IHHHIIHHI4sI", 8, 2, 274, 3, 1, 6, 282, 2, 3, b"72", 0)
    for exif, size in [(b"garbage!", (8, 4)), (b"II*\0" + turned_with_text_for_a_number, (4, 8))]:
        Image.new("RGB", (8, 4)).save(tmp_path / f"a{suffix}", exif=b"Exif\0\0" + exif)
        assert open_photo(tmp_path / f"a{suffix}").size == size


@pytest.mark.parametrize("suffix", [".heic", ".webp", ".avif", ".tiff", ".ppm", ".gif", ".jfif", ".bmp", ".jp2"])
def test_every_format_is_found_and_read(tmp_path, suffix):
    write_image(tmp_path / f"a{suffix}")
    (file,) = image_files(tmp_path)
    assert np.abs(np.asarray(open_photo(file), int) - (200, 30, 30)).max() < 5


@pytest.mark.parametrize("mode", ["P", "PA", "CMYK", "LAB", "YCbCr", "RGBX"])
def test_every_colour_mode_looks_the_same(mode):
    image = Image.new("RGB", (2, 2), (200, 100, 50))
    image = image.quantize() if mode.startswith("P") else image
    assert np.abs(np.asarray(open_photo(image.convert(mode)), int) - (200, 100, 50)).max() <= 1


@pytest.mark.parametrize(("dtype", "value"), [(">u2", 25700), ("i4", 25700), ("i4", 100), ("f4", 100 / 255)])
def test_every_depth_of_grey_looks_the_same(tmp_path, dtype, value):
    image = Image.fromarray(np.full((2, 2), value, dtype))
    image.save(tmp_path / "a.tif")
    assert [open_photo(source).getpixel((0, 0)) for source in (image, tmp_path / "a.tif")] == [100, 100]
    assert open_photo(np.full((2, 2), 25700, ">u2")).getpixel((0, 0)) == 100


@pytest.mark.parametrize(
    ("bits", "black_is_zero", "stored"), [(12, 1, b"\xff\xf8\x00\x00"), (16, 0, b"\x00\x00\x7f\x7f")]
)
def test_a_tiff_of_twelve_bits_or_with_white_at_zero(tmp_path, bits, black_is_zero, stored):
    tags = {256: 2, 257: 1, 258: bits, 259: 1, 262: black_is_zero, 273: 8, 277: 1, 278: 1, 279: bits // 4}
    directory = b"".join(struct.pack("<HHII", tag, 4, 1, value) for tag, value in tags.items())
    (tmp_path / "a.tif").write_bytes(b"II*\0" + struct.pack("<I4sH", 12, stored, len(tags)) + directory + bytes(4))
    assert np.asarray(open_photo(tmp_path / "a.tif")).tolist() == [[255, 128]]


def test_a_mask_of_probabilities(tmp_path):
    levels = np.concatenate([np.linspace(0, 0.1, 8), np.linspace(0.9, 0.99, 8)]).reshape(4, 4)
    Image.fromarray(levels.astype("f")).save(tmp_path / "a.tif")
    assert np.array_equal(read_mask(tmp_path / "a.tif"), levels > 0.5)


def test_a_drawing_on_nothing_lies_on_white(tmp_path):
    drawing = Image.new("RGBA", (4, 4))
    drawing.putpixel((0, 0), (0, 0, 0, 255))
    drawing.save(tmp_path / "named.jpg", "png")
    seen = np.asarray(open_photo(tmp_path / "named.jpg"))
    assert (seen[0, 0].max(), seen[1:].min()) == (0, 255)


def test_a_truncated_file_is_unreadable(tmp_path):
    path = write_image(tmp_path / "cut.jpg", size=(300, 300))
    path.write_bytes(path.read_bytes()[:900])
    with pytest.raises(Unreadable, match="truncated"):
        open_photo(path)


def test_real_formats(real_data):
    files = image_files(real_data / "formats")
    assert len(files) > 180
    assert {open_photo(file).mode for file in files} == {"L", "RGB"}
    turned = [np.asarray(open_photo(f).resize((30, 20)), float) for f in image_files(real_data / "formats/exif")]
    assert max(np.abs(image - turned[0]).mean() for image in turned) < 3


@given(st.integers(20, 90), st.integers(20, 90))
def test_resize_and_crop_equal_torchvisions(height, width):
    photo = Image.fromarray(np.random.default_rng(0).integers(0, 256, (height, width, 3), dtype=np.uint8))
    theirs = transforms.CenterCrop(16)(transforms.Resize(19)(photo))
    assert np.array_equal(Frame((16, 16), resize=19).cut(photo).transpose(1, 2, 0), theirs)


def test_letterbox_pads_image_and_mask_alike():
    frame = Frame((16, 16), letterbox=True)
    image, mask = frame.cut(Image.new("RGB", (40, 20), "white")), frame.cut_mask(np.ones((5, 10), bool), (20, 40))
    assert np.array_equal(image[0] == 255, mask)
    assert np.flatnonzero(mask.all(1)).tolist() == list(range(4, 12))


def test_every_spelling_of_an_image_gives_the_same_pixels(tmp_path):
    array = np.random.default_rng(0).integers(0, 256, (8, 10, 3), dtype=np.uint8)
    Image.fromarray(array).save(tmp_path / "a.png")
    forms = [tmp_path / "a.png", Image.fromarray(array), array, array / 255, array.transpose(2, 0, 1)[None]]
    batch = to_pixels(list_images(forms, channels=3), Frame((8, 10)))
    assert len(batch) == 5
    assert (batch - batch[0]).abs().max() < 1e-6


@pytest.mark.parametrize(("value", "cause"), [(-1.5, "normalised"), (200.0, "divide by 255"), (np.nan, "NaN")])
@pytest.mark.parametrize("side", [8, 12])
def test_floats_outside_the_range_are_refused(value, cause, side):
    with pytest.raises(InputError, match=cause):
        to_pixels([np.full((side, side, 3), value)], Frame((8, 8)))
