#!/usr/bin/env python3
"""Tunes and times a list of workloads, and prints each one's time beside its floor and ggml's time."""

import argparse
import html
import json
import math
import statistics
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent


@dataclass
class Case:
    family: str
    workload: str
    seconds: float
    floor: float
    bandwidth_share: float
    error: float
    peer: float | None

    @property
    def gain(self) -> float | None:
        return None if self.peer is None else self.peer / self.seconds


def read_families(path: Path) -> dict[str, str]:
    """The family of each workload, in the list's order."""
    families, family = {}, "all"
    for line in path.read_text("utf-8-sig").splitlines():
        if line.startswith("# family:"):
            family = line.partition(":")[2].strip()
        elif workload := line.partition("#")[0].strip():
            families[workload] = family
    return families


def floor_of(name: str, result: dict[str, Any], profile: dict[str, Any]) -> float:
    """Bytes over bandwidth or operations over the peak, whichever is longer, plus one dispatch."""
    figures: dict[str, float] = {
        key: m["value"] for key, m in profile["metrics"].items() if m["status"] == "ok"
    }
    peak = max(
        figures["compute.fp32"],
        figures.get("compute.matrix_fp16", 0) if "math=f16" in name else 0,
    )
    work = sum(
        max(n["bytes"] / figures["buffer.read_bandwidth"], n["operations"] / peak)
        for n in result["nodes"]
    )
    return float(work + figures["dispatch.latency"])


def measure(args: argparse.Namespace) -> int:
    """Leaves its files in the output folder, and returns the exit code of `archtune run --check`."""
    args.out.mkdir(parents=True, exist_ok=True)
    profile, plan, workloads = (
        args.out / "profile.json",
        args.out / "plan.json",
        f"@{args.list}",
    )
    flags = ["--disable", args.disable] if args.disable else []
    with (args.out / "log.txt").open("w") as log:
        subprocess.run(
            [args.archtune, "probe", "--quick", "-o", profile, *flags],
            stdout=log,
            check=True,
        )
        flags += ["--storage", args.storage] if args.storage else []
        tune = [
            args.archtune,
            "tune",
            workloads,
            *(["--trials", args.trials] if args.trials else []),
            "--explain",
            "-o",
            plan,
            *flags,
        ]
        subprocess.run(tune, stdout=log, check=True)
        run = [
            args.archtune,
            "run",
            workloads,
            "--plan",
            plan,
            "--check",
            "-o",
            args.out / "results.json",
            *flags,
        ]
        code = subprocess.run(run, stdout=log, check=False).returncode
    with (args.out / "ggml.txt").open("w") as times:
        if args.ggml:
            subprocess.run([args.ggml, workloads], stdout=times, check=True)
    return code


def load_cases(args: argparse.Namespace) -> list[Case]:
    profile = json.loads((args.out / "profile.json").read_text())
    results = {
        r["label"]: (name, r)
        for name, r in json.loads((args.out / "results.json").read_text())[
            "metrics"
        ].items()
    }
    peer_lines = (
        line.split(maxsplit=1)
        for line in (args.out / "ggml.txt").read_text().splitlines()
    )
    peer = {workload: float(seconds) for seconds, workload in peer_lines}
    bandwidth = profile["metrics"]["buffer.read_bandwidth"]["value"]
    cases = []
    for workload, family in read_families(args.list).items():
        name, result = results[workload]
        floor = floor_of(name, result, profile)
        moved = sum(node["bytes"] for node in result["nodes"])
        cases.append(
            Case(
                family,
                workload,
                result["value"],
                floor,
                moved / result["value"] / bandwidth,
                result["error"],
                peer.get(workload),
            )
        )
    return cases


def tables(cases: list[Case]) -> str:
    lines = [
        "| Workload | archtune, us | Floor, us | Bandwidth used | ggml, us | Gain | Error |",
        "|---|--:|--:|--:|--:|--:|--:|",
    ]
    for case in cases:
        peer = (
            "| |"
            if case.peer is None
            else f"| {case.peer * 1e6:.1f} | {case.gain:.2f}x"
        )
        times = f"{case.seconds * 1e6:.1f} | {case.floor * 1e6:.1f} | {case.bandwidth_share:.1%}"
        lines.append(f"| `{case.workload}` | {times} {peer} | {case.error:.0e} |")
    lines += [
        "",
        "| Family | Cases | Geometric mean gain | Smallest gain |",
        "|---|--:|--:|--:|",
    ]
    for family in dict.fromkeys([*(case.family for case in cases), "all"]):
        if gains := [
            case.gain for case in cases if case.gain and family in (case.family, "all")
        ]:
            lines.append(
                f"| {family} | {len(gains)} | {statistics.geometric_mean(gains):.2f}x | {min(gains):.2f}x |"
            )
    return "\n".join(lines)


def picture(cases: list[Case]) -> str:
    """Each case's gain as a bar on a logarithmic axis."""
    origin, octave, row = 500, 90, 15
    height = row * len(cases) + 60
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 920 {height}" font-family="sans-serif" font-size="11">',
        f'<rect width="920" height="{height}" fill="white"/>',
        f'<text x="{origin}" y="14" font-weight="bold">ggml\'s time over archtune\'s; longer is better</text>',
    ]
    for power in range(5):
        x = origin + octave * power
        parts.append(
            f'<path d="M{x} 38V{height - 14}" stroke="#ccc"/><text x="{x - 6}" y="32">{2**power}x</text>'
        )
    for index, case in enumerate(cases):
        if case.gain:
            y, length = 42 + row * index, octave * math.log2(case.gain)
            parts += [
                f'<text x="{origin - 45}" y="{y + 9}" text-anchor="end">{html.escape(case.workload)}</text>',
                f'<path d="M{origin} {y + 5}h{length:.1f}" stroke-width="10" stroke="{"#26a" if length > 0 else "#c42"}"/>',
                f'<text x="{origin + max(length, 0) + 4:.1f}" y="{y + 9}">{case.gain:.2f}x</text>',
            ]
    return "\n".join([*parts, "</svg>\n"])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("list", nargs="?", type=Path, default=HERE / "workloads.txt")
    parser.add_argument("--archtune", default=HERE.parent / "build/bin/archtune")
    parser.add_argument("--ggml", help="the ggml_bench program, to time ggml too")
    parser.add_argument(
        "--out",
        type=Path,
        default=HERE.parent / "build/suite",
        help="a folder for the files",
    )
    parser.add_argument("--trials", help="the tuner's default if not given")
    parser.add_argument("--storage")
    parser.add_argument("--disable")
    parser.add_argument(
        "--reprint", action="store_true", help="measure nothing; use the files in --out"
    )
    args = parser.parse_args()
    code = 0 if args.reprint else measure(args)
    cases = load_cases(args)
    print(tables(cases))
    (args.out / "gains.svg").write_text(picture(cases))
    return code


if __name__ == "__main__":
    sys.exit(main())
