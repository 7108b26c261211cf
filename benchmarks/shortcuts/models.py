"""The models under test, trained plainly as a user might, and the reweighting baseline."""

import numpy as np
import timm
import torch
from sklearn.linear_model import LogisticRegression
from torch.nn import functional as F

import glassnet as gn
from glassnet.core.randomness import seeded
from glassnet.models.nets.cnn import cnn
from glassnet.models.nets.lee import lee


def train(net, data, seed):
    """`lee` and `cnn` learn from scratch. `probe` is a logistic regression on pretrained ResNet-18, and `tuned`
    is that network fine-tuned whole. All use Adam, and no augmentation."""
    data = data[data.splits == "train"]
    first, count, labels = data.sources[0], len(data.classes), torch.from_numpy(data.labels)
    with seeded(seed):
        if net in ("probe", "tuned"):
            module, epochs, rate = timm.create_model("resnet18.a1_in1k", pretrained=True, num_classes=count), 4, 1.5e-3
            preprocess = gn.Preprocess(size=64 if max(first.shape) <= 64 else 96, mean=0.45, std=0.225)
        else:
            shape = {"channels": 1 if first.ndim == 2 else 3, "size": (28, 28), "classes": count}
            module, epochs, rate = (
                lee(**shape) if net == "lee" else cnn(**shape, width=12),
                max(5, 4000 // len(data)),
                4e-3,
            )
            preprocess = gn.Preprocess(size=28, mean=0.3, std=0.3, channels=shape["channels"])
        start = gn.load(module, preprocess=preprocess, classes=data.classes)
        if net == "probe":
            return with_new_head(start, data)
        inputs = preprocess(start.pixels(list(data.sources)))
        batches = [rows for _ in range(epochs) for rows in torch.randperm(len(data)).tensor_split(len(data) // 24)]
        optimizer = torch.optim.Adam(module.parameters())
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, rate, total_steps=len(batches))
        for rows in batches:
            optimizer.zero_grad()
            F.cross_entropy(module(inputs[rows]), labels[rows]).backward()
            optimizer.step()
            schedule.step()
    return start.with_module(module)


def features_of(clf, data):
    return clf.activations(clf.pixels(list(data.sources)), clf.head, entering=True).numpy()


def with_new_head(clf, data, weights=None, features=None):
    features = features_of(clf, data) if features is None else features
    scale = features.std()
    fitted = LogisticRegression(C=0.1, max_iter=500).fit(features / scale, data.labels, weights)
    w, b = fitted.coef_ / scale, fitted.intercept_
    w, b = (np.concatenate([-v, v]) / 2 if len(b) == 1 else v for v in (w, b))
    module = clf.module()
    module.get_submodule(clf.head).load_state_dict({"weight": torch.tensor(w), "bias": torch.tensor(b)})
    return clf.with_module(module)


def reweighted(clf, data):
    """AFR (Qiu et al., 2023): refit the last layer, weighting images by exp(-gamma × the old model's
    probability for their label), with classes balanced. Here on all the given images, once for each gamma."""
    belief, features = (
        clf.predict(list(data.sources)).probabilities[np.arange(len(data)), data.labels],
        features_of(clf, data),
    )
    for gamma in (0, 2, 5, 10):
        weights = np.exp(-gamma * belief)
        weights /= np.bincount(data.labels, weights)[data.labels]
        yield with_new_head(clf, data, weights / weights.mean(), features)
