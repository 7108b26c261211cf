"""`evaluate` and `predict` on 5,000 JPEGs against a plain timm loop with a DataLoader, as whole processes.

python benchmarks/speed/scoring.py DATA [--models NAME ...] [--images 5000]
"""

import argparse
import os
import re
import sys
import tempfile
from pathlib import Path

from processes import GLASSNET, copy_some, measured

LOOP = """
import sys, timm, torch, torchvision
model = timm.create_model(sys.argv[1], pretrained=True).eval()
transform = timm.data.create_transform(**timm.data.resolve_data_config({}, model=model))
images = torchvision.datasets.ImageFolder(sys.argv[2], transform)
right = 0
with torch.inference_mode():
    for pixels, labels in torch.utils.data.DataLoader(images, batch_size=32, num_workers=int(sys.argv[3])):
        right += (model(pixels).argmax(1) == torch.tensor([int(images.classes[c]) for c in labels])).sum().item()
print(f"{right / len(images):.2%}")
"""

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--models", nargs="*", default=["resnet18.a1_in1k", "mobilenetv3_large_100.ra_in1k"])
    parser.add_argument("--images", type=int, default=5000)
    options = parser.parse_args()
    print(
        "| Model | The loop, s | `evaluate`, s | `predict`, s | The loop over each | Accuracies |\n" + "|---" * 6 + "|"
    )
    with tempfile.TemporaryDirectory() as scratch:
        numbered = Path(scratch, "numbered")
        for label, file in enumerate(sorted((options.data / "imagenet-sample/images").rglob("*.*"))):
            (numbered / str(label)).mkdir(parents=True)
            (numbered / str(label) / file.name).symlink_to(file.resolve())
        folder = copy_some(numbered.glob("*/*"), Path(scratch, "photos"), options.images)
        for name in options.models:
            loop = measured([sys.executable, "-c", LOOP, name, folder, min(os.cpu_count(), 8)])
            ours = [measured([*GLASSNET, command, f"timm:{name}", folder]) for command in ("evaluate", "predict")]
            accuracy = re.search(r"Accuracy on all: (\S+)", "\n".join(line for _, line in ours[0].lines))[1]
            ratios = ", ".join(f"**{loop.seconds / run.seconds:.2f}×**" for run in ours)
            times = " | ".join(f"{run.seconds:.0f}" for run in (loop, *ours))
            print(f"| {name} | {times} | {ratios} | {loop.lines[-1][1]}, {accuracy} |", flush=True)
