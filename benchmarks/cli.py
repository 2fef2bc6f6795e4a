"""The command line against a pandas and scikit-learn script, in processor time with start-up.

Measuring peak memory needs Linux or macOS.
"""

import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from benchmarks.common import markdown

TINYBAYES = (sys.executable, "-m", "tinybayes")
SIZES = (150, 1_000_000)
KINDS = {"gaussian": "GaussianNB", "multinomial": "MultinomialNB", "auto": None}
PEER_TRAIN = """
import pickle, sys
import pandas as pd
from sklearn import naive_bayes
data, kind, path = sys.argv[1:]
rows = pd.read_csv(data)
model = getattr(naive_bayes, kind)().fit(rows.drop(columns="label"), rows["label"])
pickle.dump(model, open(path, "wb"))
"""
PEER_PREDICT = """
import pickle, sys
import pandas as pd
path, data, output = sys.argv[1:]
model, rows = pickle.load(open(path, "rb")), pd.read_csv(data)
shares = model.predict_proba(rows.drop(columns="label"))
rows["label_predicted"] = model.classes_[shares.argmax(axis=1)]
rows["confidence"] = (100 * shares.max(axis=1)).round().astype(int)
rows.to_csv(output, index=False)
"""
# A child's peak memory starts from its parent's, so a small process stands between.
MEASURE = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(used.ru_utime + used.ru_stime, used.ru_maxrss)
"""


class Cost(NamedTuple):
    seconds: float
    megabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.megabytes:,.0f} MB"


def cost(*command: object) -> Cost:
    """The fastest of up to three runs."""
    runs: list[Cost] = []
    while len(runs) < 3 and sum(run.seconds for run in runs) < 2:
        measure = [sys.executable, "-c", MEASURE, *map(str, command)]
        seconds, peak = map(float, subprocess.check_output(measure).split())
        runs.append(Cost(seconds, peak / (1 << (20 if sys.platform == "darwin" else 10))))
    return min(runs)


def write_rows(source: Path, rows: int, target: Path) -> None:
    """The source's rows, over and over."""
    header, *lines = source.read_text().splitlines(keepends=True)
    with target.open("w") as file:
        file.write(header)
        for done in range(0, rows, len(lines)):
            file.writelines(lines[: rows - done])


def comparisons(source: Path, rows: int, folder: Path) -> Iterator[list[object]]:
    data, model, pickled, output = (folder / n for n in ("in.csv", "m.bayes", "m.pkl", "out.csv"))
    write_rows(source, rows, data)
    for kind, peer in KINDS.items():
        jobs = {
            "train": ((data, "--kind", kind, "-o", model), (PEER_TRAIN, data, peer, pickled)),
            "predict": ((model, data, "-o", output), (PEER_PREDICT, pickled, data, output)),
        }
        for name, (options, script) in jobs.items():
            ours = cost(*TINYBAYES, name, *options)
            against = ["", ""]
            if peer:
                theirs = cost(sys.executable, "-c", *script)
                against = [str(theirs), f"**{theirs.seconds / ours.seconds:.1f}×**"]
            yield [f"`{name}`", kind, f"{rows:,}", ours, *against]


def main(data: Path) -> None:
    helps = (["--help"], ["train", "--help"])
    markdown(["Command", "Cost"], ([f"`{' '.join(h)}`", cost(*TINYBAYES, *h)] for h in helps))
    print("Pen digits, 16 columns, 10 classes. `train` also validates; the script does not.\n")
    source = data / "tables/penbased/train.csv"
    with TemporaryDirectory() as folder:
        markdown(
            ["Command", "Kind", "Rows", "tinybayes", "pandas and scikit-learn", "Speed-up"],
            (row for rows in SIZES for row in comparisons(source, rows, Path(folder))),
        )
