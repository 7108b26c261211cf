import datasets
import numpy as np
import pytest
import torch
from PIL import Image
from samples import write_folders
from torchvision import transforms
from torchvision.datasets import ImageFolder

import glassnet as gn

DIGITS = gn.read_data("digits")[np.arange(60)]


@pytest.fixture
def clf(digits_model):
    return digits_model.classifier


def test_torch_data_sets_score_as_their_images_do(clf, tmp_path):
    expected = clf.predict(DIGITS.sources).indices
    normalising = transforms.Compose([transforms.ToTensor(), transforms.Normalize(0.5, 0.5)])
    folder = ImageFolder(write_folders(tmp_path, DIGITS), transform=normalising)
    order = [int(name.stem) for name in gn.read_data(folder).sources]
    relabelling = ImageFolder(tmp_path, transform=normalising, target_transform=int)
    tensors = torch.utils.data.TensorDataset(
        torch.tensor(DIGITS.sources).permute(0, 3, 1, 2) / 255, torch.tensor(DIGITS.labels)
    )
    for data, rows in (
        (folder, order),
        (torch.utils.data.Subset(relabelling, range(0, 60, 2)), order[::2]),
        (tensors, range(60)),
    ):
        scores = gn.evaluate(clf, data)
        assert (scores.labels.tolist(), scores.predicted.tolist()) == (
            DIGITS.labels[rows].tolist(),
            expected[rows].tolist(),
        )
    assert folder.transform is relabelling.transform is normalising
    with pytest.raises(gn.InputError, match="look normalised"):
        gn.evaluate(clf, torch.utils.data.TensorDataset(tensors.tensors[0] * 2 - 1, tensors.tensors[1]))
    with pytest.raises(gn.InputError, match=r"Pass its \.dataset"):
        gn.evaluate(clf, torch.utils.data.DataLoader(folder))


def test_a_hugging_face_data_set_keeps_its_splits_names_and_bad_images_apart(clf):
    names = list("9876543210")
    kinds = datasets.Features({"img": datasets.Image(), "label": datasets.ClassLabel(names=names)})
    images = [{"bytes": b"damaged", "path": None}, *(Image.fromarray(image[..., 0]) for image in DIGITS.sources)]

    def part(labels):
        return datasets.Dataset.from_dict({"img": images, "label": labels}, features=kinds)

    labelled = part([0, *(9 - DIGITS.labels)])
    data = datasets.DatasetDict(train=labelled, validation=labelled.with_format("torch"), test=part([-1] * 61))
    scores = gn.evaluate(clf, data)
    assert (scores.split, len(scores.skipped)) == ("val", 1)
    assert (scores.labels.tolist(), scores.predicted.tolist()) == (
        DIGITS.labels.tolist(),
        clf.predict(DIGITS.sources).indices.tolist(),
    )
    assert gn.train(data, net="8", epochs=1).classifier.classes == tuple(names)
