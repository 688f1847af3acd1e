#!/usr/bin/env python3
"""Times ONNX image models in fp16 through archtune and through ncnn's Vulkan backend, host input to host output.

Each model is given as MODEL.onnx=MODEL.ncnn.param; `pnnx MODEL.onnx` makes the second file.
ncnn's weights are zeros, as in its own benchmark. Needs the `ncnn` package.
"""

import argparse
import json
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import ncnn
import numpy as np


def time_archtune(archtune: str, model: str) -> float:
    with tempfile.TemporaryDirectory() as folder:
        plan, workload = f"{folder}/plan.json", [model, "--dtype", "f16"]
        subprocess.run(
            [archtune, "tune", *workload, "-o", plan],
            stdout=subprocess.DEVNULL,
            check=True,
        )
        results = subprocess.check_output(
            [archtune, "run", *workload, "--plan", plan, "--host", "--check", "-o", "-"]
        )
    (result,) = json.loads(results)["metrics"].values()
    return float(result["value"])


def raise_clock(archtune: str) -> None:
    """An idle GPU lowers its clock, and a small model may be too light a load to raise it."""
    subprocess.run(
        [archtune, "run", "add:shape=4096x4096"], capture_output=True, check=True
    )


def time_ncnn(param: str, size: int, archtune: str) -> float:
    """The best of three medians of 200 runs."""
    image = ncnn.Mat(
        np.random.default_rng(1).random((3, size, size), dtype=np.float32)
    ).clone()
    net = ncnn.Net()
    net.opt.use_vulkan_compute = True
    net.opt.use_fp16_packed = net.opt.use_fp16_storage = net.opt.use_fp16_arithmetic = (
        True
    )
    net.load_param(param)
    net.load_model(ncnn.DataReaderFromEmpty())

    def run() -> float:
        start = time.perf_counter()
        with net.create_extractor() as extractor:
            extractor.input(net.input_names()[0], image)
            status, _ = extractor.extract(net.output_names()[0])
        if status != 0:
            raise RuntimeError(f"{param}: ncnn failed with {status}")
        return time.perf_counter() - start

    medians = []
    for _ in range(3):
        raise_clock(archtune)
        medians.append(statistics.median(run() for _ in range(200)))
    return min(medians)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+")
    parser.add_argument(
        "--archtune",
        default=str(Path(__file__).resolve().parent.parent / "build/bin/archtune"),
    )
    parser.add_argument(
        "--size", type=int, default=224, help="the models' input height and width"
    )
    args = parser.parse_args()
    if ncnn.get_gpu_count() == 0:
        parser.error(
            "ncnn finds no Vulkan device, and would time the CPU. Install a Vulkan driver and loader."
        )
    print("| Model | archtune, ms | ncnn, ms | Gain |\n|---|--:|--:|--:|")
    for pair in args.models:
        model, _, param = pair.partition("=")
        ours = time_archtune(args.archtune, model)
        theirs = time_ncnn(param, args.size, args.archtune)
        print(
            f"| {Path(model).stem} | {ours * 1e3:.2f} | {theirs * 1e3:.2f} | {theirs / ours:.2f}x |",
            flush=True,
        )


if __name__ == "__main__":
    main()
