"""Three models as an engineer would train them, with PyTorch, timm and scikit-learn alone."""

import timm
import torch
from sklearn.linear_model import LogisticRegression
from torch.nn import functional as F
from torchvision import datasets, transforms

MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
NETWORKS = {  # timm's name, and the learning rate; with none, only a logistic head is fitted
    "resnet": ("resnet18.a1_in1k", None),
    "mobilenet": ("mobilenetv3_large_100.ra_in1k", 1e-3),
    "vit": ("vit_tiny_patch16_224.augreg_in21k_ft_in1k", 2e-4),
}
SHOWN, BATCH = 4000, 32  # images in one fine-tuning, in at least two passes and at most six


def side_for(folder):
    first, _ = datasets.ImageFolder(folder / "train")[0]
    return 64 if max(first.size) <= 64 else 128


def tensors(folder, side):
    steps = [transforms.Resize((side, side)), transforms.ToTensor(), transforms.Normalize(MEAN, STD)]
    images, labels = zip(*datasets.ImageFolder(folder, transforms.Compose(steps)), strict=True)
    return torch.stack(images).contiguous(memory_format=torch.channels_last), torch.tensor(labels)


def trained(network, folder, seed, path):
    """The model, its classes and its input's side. The weights are kept in `path`."""
    (name, rate), side = NETWORKS[network], side_for(folder)
    classes = datasets.ImageFolder(folder / "train").classes
    torch.manual_seed(seed)
    sized = {"img_size": side} if network == "vit" else {}
    model = timm.create_model(name, pretrained=not path.exists(), num_classes=len(classes), **sized)
    if path.exists():
        model.load_state_dict(torch.load(path))
    else:
        images, labels = tensors(folder / "train", side)
        model.to(memory_format=torch.channels_last)
        fine_tune(model, images, labels, rate) if rate else fit_head(model, images, labels)
        path.parent.mkdir(parents=True, exist_ok=True)
        torch.save(model.state_dict(), path)
    return model.eval(), classes, side


@torch.no_grad()
def fit_head(model, images, labels):
    """On nine tenths of the images, so that the seed counts."""
    rows = torch.randperm(len(labels))[: len(labels) * 9 // 10]
    model.eval()
    features = torch.cat([model.forward_head(model.forward_features(x), True) for x in images[rows].split(BATCH)])
    fitted = LogisticRegression(C=0.3, max_iter=500).fit(features, labels[rows])
    weight, bias = torch.tensor(fitted.coef_), torch.tensor(fitted.intercept_)
    weight, bias = (torch.cat([-v, v]) / 2 if len(bias) == 1 else v for v in (weight, bias))
    model.get_classifier().load_state_dict({"weight": weight, "bias": bias})


def fine_tune(model, images, labels, rate):
    passes = min(max(round(SHOWN / len(labels)), 2), 6)
    batches = [rows for _ in range(passes) for rows in torch.randperm(len(labels)).tensor_split(len(labels) // BATCH)]
    optimizer = torch.optim.AdamW(model.parameters(), fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, rate, total_steps=len(batches))
    torch.nn.init.zeros_(model.get_classifier().weight)
    for rows in batches:
        optimizer.zero_grad()
        F.cross_entropy(model(images[rows]), labels[rows]).backward()
        optimizer.step()
        schedule.step()


@torch.no_grad()
def balanced_accuracy(model, folder, side):
    images, labels = tensors(folder, side)
    right = torch.cat([model(batch).argmax(1) for batch in images.split(BATCH)]) == labels
    return float(torch.stack([right[labels == c].float().mean() for c in labels.unique()]).mean())
