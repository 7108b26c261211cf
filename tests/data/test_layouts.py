"""Folders as people lay them out."""

import numpy as np
import pytest
from samples import write_image

import glassnet as gn


def laid_out(root, *folders, each=2):
    for folder in folders:
        for i in range(each):
            write_image(root / folder / f"{folder.replace('/', '-')}-{i}.png")
    return root


def found(data):
    return data.classes, {str(split): int((data.splits == split).sum()) for split in set(data.splits)}


@pytest.mark.parametrize(
    ("train", "test"),
    [
        ("training_set/{}", "test_set/{}"),
        ("seg_train/seg_train/{}", "seg_test/seg_test/{}"),
        ("Training Data/{}", "TestData/{}"),
        ("archive/chest/train/{}", "archive/chest/test/{}"),
        ("train/images/{}", "test/images/{}"),
        ("train/{}/images", "test/{}/images"),
        ("train/batch0/{}", "test2017/{}"),
        ("{}/train", "{}/test"),
    ],
)
def test_splits_and_stores_are_no_classes(tmp_path, train, test):
    laid_out(tmp_path, *(place.format(name) for place in (train, test) for name in ("cat", "dog")))
    assert found(gn.read_data(tmp_path)) == (("cat", "dog"), {"train": 4, "test": 4})


@pytest.mark.parametrize(
    "classes",
    [("bus", "car", "train"), ("freight_train", "tram"), ("mask", "no_mask"), ("images", "text"), ("part1", "part2")],
)
def test_classes_that_sound_like_splits_or_stores_stay(tmp_path, classes):
    assert gn.read_data(laid_out(tmp_path, *classes)).classes == classes


def test_class_folders_in_several_stores_are_joined_without_their_masks(tmp_path):
    data = gn.read_data(laid_out(tmp_path, "batch0/cat", "batch1/cat", "batch1/dog", "masks/cat"))
    assert found(data) == (("cat", "dog"), {"all": 6})
    assert data.passed_over == ("2 .png files in 'masks'",)


@pytest.mark.parametrize("unlabelled", ["test/images", "test", "test/unknown", "test/test"])
def test_an_unlabelled_split_is_passed_over_and_counted(tmp_path, capsys, unlabelled):
    laid_out(tmp_path, "train/cat", "train/dog", unlabelled)
    (tmp_path / "train/cat/scan.nii").touch()
    assert found(gn.read_data(tmp_path)) == (("cat", "dog"), {"train": 4})
    assert "2 .png files in 'test'; 1 .nii file in 'train'" in capsys.readouterr().err


@pytest.mark.parametrize(
    "folders", [("batch0", "batch1"), ("train/images", "test/images"), ("images_001", "images_002")]
)
def test_stores_alone_are_an_error_and_with_a_manifest_take_its_labels(tmp_path, folders):
    files = sorted(laid_out(tmp_path, *folders).rglob("*.png"))
    with pytest.raises(gn.InputError, match="no class folders"):
        gn.read_data(tmp_path)
    for spelled in (lambda file: file.relative_to(tmp_path).as_posix(), lambda file: file.name):
        rows = [f"{spelled(file)},{'ab'[i % 2]}" for i, file in enumerate(files)]
        (tmp_path / "metadata.csv").write_text("\n".join(["file_name,label", *rows]))
        data = gn.read_data(tmp_path)
        assert (data.classes, list(data.sources), data.passed_over) == (("a", "b"), files, ())
        assert data.split_names() == ("train + test" if "train/images" in folders else "all")


def test_a_list_of_a_few_images_does_not_replace_the_class_folders(tmp_path):
    laid_out(tmp_path, "cat", "dog", each=4)
    (tmp_path / "mistakes.csv").write_text("image,label\ncat/cat-0.png,dog")
    data = gn.read_data(tmp_path)
    assert (np.bincount(data.labels).tolist(), data.passed_over) == ([4, 4], ("1 .csv file",))


def test_each_split_may_have_its_own_manifest(tmp_path):
    for split in ("train", "test"):
        laid_out(tmp_path, split)
        (tmp_path / split / "metadata.csv").write_text(f"file_name,label\n{split}-0.png,a\n{split}-1.png,b")
    assert found(gn.read_data(tmp_path)) == (("a", "b"), {"train": 2, "test": 2})


@pytest.mark.parametrize("command", ["evaluate", "attack --method fgsm", "audit --only accuracy"])
def test_commands_say_what_they_found_and_how_they_prepare_it(run, model_file, command):
    name, *options = command.split()
    said = run(name, model_file, "digits", *options)[2]
    assert "1,797 images (train 1,438, test 359) of 10 classes: '0', '1'" in said and "Preprocessing: --size 12" in said


@pytest.mark.parametrize(
    ("folders", "classes", "splits"),
    [
        ("cat dog again/cat again/dog", "cat dog", "all"),
        ("part1/cat part1/dog part2/cat part2/dog", "cat dog", "all"),
        ("train/steam train/electric bus/city car/small", "bus car train", "all"),
        ("valid/passport valid/licence invalid/passport", "invalid valid", "all"),
        ("train/train train/test bus/train bus/test", "bus train", "train + test"),
        ("test_tube train_station beaker", "beaker test_tube train_station", "all"),
        ("x/x/train/cat x/x/train/dog x/x/valid/cat test/test", "cat dog", "train + val"),
        ("train/cat train/dog ood/cat unsorted", "cat dog", "train"),
    ],
)
def test_layouts_that_could_be_misread(tmp_path, folders, classes, splits):
    data = gn.read_data(laid_out(tmp_path, *folders.split()))
    assert (data.classes, data.split_names()) == (tuple(classes.split()), splits)


def test_one_split_may_be_listed_and_another_in_class_folders(tmp_path):
    laid_out(tmp_path, "train", "test/cat", "test/dog")
    (tmp_path / "train.csv").write_text("image_id,label\ntrain-0,cat\ntrain-1,dog")
    (tmp_path / "sample_submission.csv").write_text("image,label\ntest/cat/test-cat-0.png,0")
    data = gn.read_data(tmp_path)
    assert found(data) == (("cat", "dog"), {"train": 2, "test": 4}) and all(path.exists() for path in data.sources)
