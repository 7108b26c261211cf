"""What the lab's API adds to a prediction, and its memory over 1,000 uploads and predictions. Linux only.

python benchmarks/lab.py PHOTO [--model timm:resnet18.a1_in1k]
"""

import argparse
import http.client
import json
import re
import subprocess
import sys
import time
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np

import glassnet as gn


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photo", type=Path)
    parser.add_argument("--model", default="timm:resnet18.a1_in1k")
    given = parser.parse_args()
    clf, content = gn.load(given.model), given.photo.read_bytes()
    command = [sys.executable, "-m", "glassnet", "lab", given.model, "--port", "0", "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            url = urlsplit(re.search(r"http\S+", server.stdout.readline())[0])
            connection = http.client.HTTPConnection(url.netloc)

            def ask(path, body):
                connection.request("POST", f"{path}?{url.query}", body, {"Content-Type": "application/json"})
                return json.loads(connection.getresponse().read())

            def through_the_api():
                photo = ask("/api/models/own/photos", content)
                return ask("/api/inspect/predict", json.dumps({"model": "own", **photo}).encode())["answers"][0][
                    "index"
                ]

            times, memory = [], {}
            for request in range(1, 1001):
                started = time.perf_counter()
                answer = through_the_api()
                if request % 10 == 0:  # interleaved with the library's own call
                    middle = time.perf_counter()
                    assert clf.predict(given.photo).indices[0] == answer
                    times.append((middle - started, time.perf_counter() - middle))
                if request in (100, 500, 1000):
                    memory[request] = int(
                        re.search(r"VmRSS:\s+(\d+)", Path(f"/proc/{server.pid}/status").read_text())[1]
                    )
        finally:
            server.terminate()
    api, library = np.median(times, axis=0) * 1000
    print(f"Medians: API {api:.1f} ms, library {library:.1f} ms; {api - library:+.1f} ms, {api / library:.2f}×")
    print("Memory: " + ", ".join(f"{size / 1024:.0f} MB after {n:,}" for n, size in memory.items()))


if __name__ == "__main__":
    main()
