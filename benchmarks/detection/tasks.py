"""Tables whose wrong labels are known."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from sklearn import datasets

import noisecore as nc
from tests.shared_data import get_shared_directory

MAX_ROWS, MAX_REAL_ROWS = 1500, 4000
# Fewer errors, or fewer rows in a class, cannot be evaluated.
MIN_COUNT = 5
NON_FEATURES = ["group", "release", "noisy_label", "true_label", "Chief_complain"]
# These had a part in the design, besides every second UCI set by name.
DESIGN_DATASETS = {
    "anneal",
    "autos",
    "car",
    "credit.a",
    "heart.statlog",
    "iris",
    "mushroom",
    "pendigits",
    "segment",
    "sonar",
    "spambase",
    "wine",
}
# Too small to evaluate, or a subset of another data set.
EXCLUDED_DATASETS = {
    "contact-lenses",
    "iris.2D",
    "segment-challenge",
    "weather.nominal",
    "weather.numeric",
}
IDENTIFIERS = {
    "Instance_name",
    "Speaker Number",
    "Train or Test",
    "animal",
    "cylinder_number",
    "job_number",
    "timestamp",
}


@dataclass
class DetectionTask:
    name: str
    family: str
    X: pl.DataFrame
    observed_labels: np.ndarray
    true_labels: np.ndarray

    @property
    def error_mask(self):
        return self.observed_labels != self.true_labels

    @cached_property
    def matrix(self):
        """The features for peers: one-hot categories, and missing values imputed by the median."""
        numeric = pl.selectors.numeric()
        filled = self.X.with_columns(numeric.fill_null(numeric.median()).fill_null(0))
        if names := filled.select(~numeric).columns:
            filled = filled.to_dummies(names)
        return filled.to_numpy().astype(float)


def load_jira():
    """Yield 21 releases: a heuristic's labels, and the tracker's as true labels."""
    for file in sorted((get_shared_directory() / "data/defect/jira").glob("*.csv")):
        frame = pl.read_csv(file, infer_schema_length=None)
        X = frame.select(pl.exclude("File", "^(Heu|Real)Bug.*$"))
        observed_labels, true_labels = (
            frame[name].to_numpy().astype(int) for name in ("HeuBug", "RealBug")
        )
        yield DetectionTask(file.stem, "jira", X, observed_labels, true_labels)


def load_szz(variant="B2"):
    """Yield ten projects: an SZZ variant's labels, and refactoring-aware SZZ's as true labels."""
    for file in sorted((get_shared_directory() / "data/defect/jit-szz").glob("*.csv")):
        frame = _sample_rows(pl.read_csv(file, infer_schema_length=None), 0, MAX_REAL_ROWS)
        observed_labels, true_labels = (
            (frame[f"buggy_{name}"] == "buggy").to_numpy().astype(int) for name in (variant, "RA")
        )
        X = frame.select(pl.exclude("^buggy_.*$")).cast(pl.Float64)
        yield DetectionTask(file.stem, f"szz-{variant}", X, observed_labels, true_labels)


def load_real_noise():
    """Yield the tables of eight families, all of which had a part in the default's design."""
    yield from load_jira()
    yield from load_szz()
    for file in sorted((get_shared_directory() / "data/real-noise").glob("*.csv.gz")):
        table, family = pl.read_csv(file, infer_schema_length=None), file.name.split(".")[0]
        parts = table.partition_by("group") if "group" in table.columns else [table]
        for index, part in enumerate(parts):
            frame = _sample_rows(part, 0, MAX_REAL_ROWS)
            labels = frame["noisy_label", "true_label"].to_numpy()
            observed_labels, true_labels = np.unique(labels, return_inverse=True)[1].T
            X = frame.select(pl.exclude(NON_FEATURES))
            task = DetectionTask(f"{family}-{index}", family, X, observed_labels, true_labels)
            class_counts = np.bincount(observed_labels, minlength=true_labels.max() + 1)
            if min(task.error_mask.sum(), class_counts.min()) >= MIN_COUNT:
                yield task


def load_held_out_szz():
    """Yield the labels of two SZZ variants that had no part in the design."""
    yield from load_szz("AG")
    yield from load_szz("MA")


def load_uci(kind="uniform", rate=0.2):
    """Yield the UCI sets, subsampled to ``MAX_ROWS``, as family 'design' or 'held out'."""
    directories = [get_shared_directory() / "data/uci" / name for name in ("small", "weka")]
    files = [file for directory in directories for file in directory.glob("*.arff")]
    files = sorted(
        (file for file in files if file.stem not in EXCLUDED_DATASETS), key=lambda f: f.name
    )
    for seed, file in enumerate(files):
        frame = _sample_rows(nc.read_table(file).select(pl.exclude(IDENTIFIERS)), seed, MAX_ROWS)
        label = "class" if "class" in frame.columns else frame.columns[-1]
        X, true_labels = (
            frame.drop(label),
            np.unique(frame[label].to_list(), return_inverse=True)[1],
        )
        observed_labels, _ = nc.datasets.inject_noise(
            true_labels, rate, kind=kind, X=X, random_state=seed
        )
        family = "held out" if seed % 2 and file.stem not in DESIGN_DATASETS else "design"
        yield DetectionTask(file.stem, family, X, observed_labels, true_labels)


def generate_releases():
    """Generate a substitute for ``load_real_noise``: three releases of each of three projects."""
    for seed in range(3):
        X, y, flipped = nc.datasets.make_defects(4500, return_flipped=True, random_state=seed)
        frame = pl.DataFrame(X)
        for release, rows in enumerate(np.split(np.arange(len(y)), 3)):
            yield DetectionTask(
                f"{seed}-{release}", str(seed), frame[rows], y[rows], (y ^ flipped)[rows]
            )


def generate_multiclass_tasks():
    """Generate a substitute for ``load_uci``."""
    for seed, n_classes in enumerate([2, 2, 3, 5, 8]):
        X, true_labels = datasets.make_classification(
            1000, n_informative=8, n_classes=n_classes, flip_y=0, class_sep=1.5, random_state=seed
        )
        observed_labels, _ = nc.datasets.inject_noise(true_labels, 0.2, random_state=seed)
        yield DetectionTask(str(seed), "generated", pl.DataFrame(X), observed_labels, true_labels)


def load_clean():
    for name in ("iris", "wine", "breast_cancer"):
        X, y = getattr(datasets, f"load_{name}")(return_X_y=True)
        yield DetectionTask(name, name, pl.DataFrame(X), y, y)


def _sample_rows(frame, seed, n_rows):
    return frame[np.sort(np.random.default_rng(seed).permutation(len(frame))[:n_rows])]
