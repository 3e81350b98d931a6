"""How many spoiled labels the audit puts in the top tenth of a set, and how many its repairs put right.

python benchmarks/audit.py DATA [--trials N] [--sets NAME ...]
"""

import argparse
from collections import Counter
from pathlib import Path

import numpy as np
from spoiling import KINDS, spoil
from threadpoolctl import threadpool_limits

import napari_aam as aam
from napari_aam.evaluation.errors import relative_distances

SPOILED, TOP = 0.05, 0.1
REPAIRED = 0.05  # A repair is right if it leaves every point this near, in object sizes, to the clean label.


def measure(labels, trials):
    counts = Counter(clean=len(aam.audit(aam.evaluate(labels))))
    for seed in range(trials):
        spoiled, kinds = spoil(labels, SPOILED, np.random.default_rng(seed))
        suspects = aam.audit(aam.evaluate(spoiled))[: int(TOP * len(labels))]
        counts.update([*kinds.values(), *["spoiled"] * len(kinds)])
        for suspect in suspects:
            if suspect.row in kinds:
                counts.update(["found", ("found", kinds[suspect.row])])
                if suspect.repair is not None:
                    left = relative_distances(suspect.repair, labels.shapes[suspect.row])
                    counts["repaired"] += int(left.max() < REPAIRED)
    return counts


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--trials", type=int, default=10)
    parser.add_argument("--sets", nargs="+", default=["wings", "snails", "cephalograms"])
    options = parser.parse_args()
    print(f"| set | in the top tenth | {' | '.join(KINDS)} | repaired | listed when clean |")
    print("| --- " * (len(KINDS) + 4) + "|")
    for name in options.sets:
        labels = aam.read_landmarks(options.data / name, "pts")
        with threadpool_limits(1):
            counts = measure(labels, options.trials)
        cells = [
            f"{counts['found']} of {counts['spoiled']}",
            *(f"{counts['found', kind]} of {counts[kind]}" for kind in KINDS),
            str(counts["repaired"]),
            f"{counts['clean']} of {len(labels)}",
        ]
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
