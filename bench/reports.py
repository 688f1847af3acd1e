#!/usr/bin/env python3
"""Measures `archtune report` on large fleets, and how often `archtune compare` is wrong."""

import argparse
import itertools
import json
import os
import random
import shutil
import subprocess
import tempfile
import time
from collections import Counter
from pathlib import Path
from typing import Any


def scaled(metric: dict[str, Any], factor: float) -> dict[str, Any]:
    interval = (
        {"interval": [end * factor for end in metric["interval"]]}
        if "interval" in metric
        else {}
    )
    return {**metric, "value": metric["value"] * factor, **interval}


def speeds(profile: dict[str, Any]) -> dict[str, dict[str, Any]]:
    """The rates and times."""
    metrics = profile["metrics"].items()
    return {
        name: one
        for name, one in metrics
        if one["status"] == "ok" and one["unit"].endswith(("s", "/s"))
    }


def fleet(program: str, files: list[Path], scratch: Path) -> None:
    """Times reports on 1,000 and 10,000 variations of the first profile."""
    profile = json.loads(files[0].read_text())
    rates = speeds(profile)
    generator = random.Random(1)
    for first, count in (0, 1000), (1000, 10000):
        for index in range(first, count):
            profile["device"]["name"] = f"GPU {index}"
            profile["metrics"].update(
                {
                    name: scaled(one, generator.uniform(0.2, 1))
                    for name, one in rates.items()
                }
            )
            (scratch / f"{index}.json").write_text(json.dumps(profile))
        for kind in "html", "md", "text", "csv", "json":
            start = time.perf_counter()
            child = subprocess.Popen(
                [program, "report", scratch, "--format", kind],
                stdout=subprocess.DEVNULL,
            )
            _, status, usage = os.wait4(child.pid, 0)
            assert status == 0
            print(
                f"{count} profiles, {kind}: {time.perf_counter() - start:.2f} s, {usage.ru_maxrss // 1024} MiB, "
                f"{usage.ru_utime + usage.ru_stime:.2f} s of CPU"
            )


def regressions(program: str, base: Path, new: Path, percent: int) -> list[str]:
    command = [
        program,
        "compare",
        str(base),
        str(new),
        "--format",
        "json",
        "--fail-on-regression",
        str(percent),
    ]
    result = subprocess.run(command, capture_output=True, check=False)
    names = [
        row["metric"]
        for row in json.loads(result.stdout)["metrics"]
        if row["verdict"] in ("worse", "missing")
    ]
    assert result.returncode == (1 if names else 0), result.stderr
    return names


def summarize(title: str, found: list[list[str]]) -> None:
    print(
        f"{title}: {sum(map(bool, found))} of {len(found)}",
        dict(Counter(itertools.chain(*found))),
    )


def pairs(program: str, files: list[Path], scratch: Path) -> None:
    """Compares every two runs at 5%, then plants a 15% change in one rate or time after another."""
    summarize(
        "false alarms",
        [regressions(program, *pair, 5) for pair in itertools.permutations(files, 2)],
    )
    missed, punished = [], []
    for file in files:
        profile = json.loads(file.read_text())
        for name, metric in speeds(profile).items():
            for speed in 0.85, 1.15:
                changed = scaled(metric, 2 - speed if metric["unit"] == "s" else speed)
                planted = scratch / "planted.json"
                planted.write_text(
                    json.dumps(
                        {**profile, "metrics": {**profile["metrics"], name: changed}}
                    )
                )
                found = regressions(program, file, planted, 5)
                if speed < 1:
                    missed.append([] if name in found else [name])
                else:
                    punished.append(found)
    summarize("slowdowns missed", missed)
    summarize("gains that failed the gate", punished)


def halves(program: str, files: list[Path], scratch: Path) -> None:
    """Compares half of the runs with the other half at 10%, for every way to split them."""
    found = []
    for chosen in itertools.combinations(files, len(files) // 2):
        for side in "base", "new":
            shutil.rmtree(scratch / side, ignore_errors=True)
            (scratch / side).mkdir()
        for file in files:
            shutil.copy(file, scratch / ("base" if file in chosen else "new"))
        found.append(regressions(program, scratch / "base", scratch / "new", 10))
    summarize("first half against second, and back", [found[0], found[-1]])
    summarize("false alarms", found)


def main() -> None:
    benchmarks = {one.__name__: one for one in (fleet, pairs, halves)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "benchmark",
        choices=benchmarks,
        help=" ".join(
            f"{name}: {one.__doc__}" for name, one in benchmarks.items()
        ).replace("%", "%%"),
    )
    parser.add_argument(
        "profiles", nargs="+", type=Path, help="repeated probes of one device"
    )
    parser.add_argument("--archtune", default="build/bin/archtune")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        benchmarks[arguments.benchmark](
            arguments.archtune, arguments.profiles, Path(scratch)
        )


if __name__ == "__main__":
    main()
