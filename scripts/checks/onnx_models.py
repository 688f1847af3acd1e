#!/usr/bin/env python3
"""Compares archtune with ONNX Runtime on whole models, in f32 and f16 and in each storage.

Needs: pip install torch torchvision onnx onnxruntime onnxscript huggingface_hub safetensors
Downloads 240 MB from Hugging Face. The models stay in FOLDER, and are made only once.
"""

import argparse
import os
import shutil
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import torch
import torchvision

Feeds = list[dict[str, np.ndarray]]


def download(repository: str, name: str) -> str:
    from huggingface_hub import hf_hub_download

    return str(hf_hub_download(repository, name))


def images(count: int) -> torch.Tensor:
    """Smooth, as photographs are, so that deep layers still tell them apart."""
    coarse = torch.nn.functional.interpolate(
        torch.randn(count, 3, 7, 7), size=224, mode="bicubic"
    )
    return coarse + 0.3 * torch.randn(count, 3, 224, 224)


def seeded_network(name: str) -> torch.nn.Module:
    """Random weights, with batch norms that keep the activations at a trained network's scale."""
    torch.manual_seed(0)
    network = torchvision.models.get_model(name)
    for module in network.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            torch.nn.init.uniform_(module.weight, 0.3, 0.8)
            torch.nn.init.uniform_(module.bias, 0.0, 1.0)
            module.momentum = None
    with torch.no_grad():
        network.train()(images(4))
    return network


def export(network: torch.nn.Module, path: Path, dynamo: bool) -> Feeds:
    torch.manual_seed(1)
    image = images(1)
    torch.onnx.export(
        network.eval(),
        (image,),
        path,
        input_names=["x"],
        output_names=["y"],
        dynamo=dynamo,
        do_constant_folding=False,
    )
    return [{"x": image.numpy()}]


def resnet(name: str, dynamo: bool, path: Path) -> Feeds:
    from safetensors.torch import load_file

    network = torchvision.models.get_model(name)
    network.load_state_dict(
        load_file(download(f"timm/{name}.a1_in1k", "model.safetensors"))
    )
    return export(network, path, dynamo)


def mobilenet(path: Path) -> Feeds:
    return export(seeded_network("mobilenet_v2"), path, dynamo=False)


def minilm(path: Path) -> Feeds:
    shutil.copyfile(download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"), path)
    random = np.random.default_rng(0)
    return [
        {
            "input_ids": random.integers(1000, 30000, (1, length)),
            "attention_mask": (np.arange(length) <= length * 3 // 4).astype(np.int64)[
                None
            ],
            "token_type_ids": np.zeros((1, length), np.int64),
        }
        for length in (128, 7, 64, 1, 128)
    ]


def minilm_int4(path: Path) -> Feeds:
    from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer

    feeds = minilm(path)
    quantizer = MatMulNBitsQuantizer(
        onnx.load(path), block_size=32, is_symmetric=False, accuracy_level=1
    )
    quantizer.process()
    onnx.save(quantizer.model.model, path)
    return feeds


# Both of PyTorch's exporters get a turn; the newer one writes external data.
MODELS: dict[str, Callable[[Path], Feeds]] = {
    "resnet18": partial(resnet, "resnet18", True),
    "resnet50": partial(resnet, "resnet50", False),
    "mobilenet_v2": mobilenet,
    "minilm": minilm,
    "minilm_int4": minilm_int4,
}


def write_case(folder: Path, make: Callable[[Path], Feeds]) -> None:
    """In the layout of ONNX's own test cases."""
    folder.mkdir(parents=True, exist_ok=True)
    feeds = make(folder / "model.onnx")
    session = onnxruntime.InferenceSession(
        folder / "model.onnx", providers=["CPUExecutionProvider"]
    )
    for number, feed in enumerate(feeds):
        data_set = folder / f"test_data_set_{number}"
        data_set.mkdir()
        inputs = [feed[each.name] for each in session.get_inputs()]
        for kind, arrays in (("input", inputs), ("output", session.run(None, feed))):
            for index, array in enumerate(arrays):
                onnx.save_tensor(
                    onnx.numpy_helper.from_array(array), data_set / f"{kind}_{index}.pb"
                )


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("folder", type=Path, metavar="FOLDER")
    parser.add_argument(
        "--build",
        type=Path,
        default=Path("build"),
        help="the build folder (default: build)",
    )
    arguments = parser.parse_args()
    for name, make in MODELS.items():
        if not (arguments.folder / name / "test_data_set_0").exists():
            write_case(arguments.folder / name, make)
    command = [arguments.build / "bin/onnx_cases_tests", "--gtest_filter=WholeModels.*"]
    environment = os.environ | {"ARCHTUNE_ONNX_MODELS": str(arguments.folder)}
    return subprocess.run(command, env=environment, check=False).returncode


if __name__ == "__main__":
    sys.exit(main())
