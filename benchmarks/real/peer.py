"""cleanlab's Datalab on a folder of class folders, as its tutorial on spurious correlations runs it."""

import hashlib
from importlib.util import find_spec


def datalab(folder):
    """The properties of the images that it finds to go with the labels."""
    from cleanlab import Datalab
    from datasets import load_dataset

    lab = Datalab(
        load_dataset("imagefolder", data_dir=str(folder), split="train"),
        label_name="label",
        image_key="image",
        verbosity=0,
    )
    lab.find_issues()
    found = lab.get_info("spurious_correlations")
    scores = found["correlations_df"]
    return [name.removesuffix("_score") for name in scores["property"][scores["score"] < found["threshold"]]]


def cleanlab_verdict(folder, work):
    """It needs no model, so each folder's is kept."""
    if not (find_spec("cleanlab") and find_spec("cleanvision")):
        return "not installed"
    kept = work / f"cleanlab-{hashlib.sha256(bytes(folder.resolve())).hexdigest()[:16]}.txt"
    if not kept.exists():
        kept.write_text(", ".join(datalab(folder)) or "nothing")
    return kept.read_text()
