"""Each method maps a task to noise scores (higher is more likely mislabelled) and flags."""

from functools import partial

import numpy as np

import noisecore as nc
from benchmarks.detection.peers import MODELS, run_cleanlab
from noisecore.cli.common.methods import FILTERS
from noisecore.outliers import METHODS as OUTLIER_SCORES

STRONGEST_PEER = "cleanlab, ensemble"


def _run_filter(class_name, task, seed, flags="noise_mask_", **parameters):
    row_filter = getattr(nc, class_name)(**parameters)
    if "random_state" in row_filter.get_params():
        row_filter.set_params(random_state=seed)
    row_filter.fit(task.X, task.observed_labels)
    return row_filter.noise_scores_, getattr(row_filter, flags)


def _run_cleanlab_on_task(model, task, seed):
    return run_cleanlab(model, task.matrix, task.observed_labels, seed)


def _flag_minority_classes(task, seed):
    flags = task.observed_labels != np.bincount(task.observed_labels).argmax()
    return flags, flags


def _flag_all_rows(task, seed):
    flags = np.ones(len(task.observed_labels), dtype=bool)
    return flags, flags


METHODS = {
    **{
        name: partial(_run_filter, name, **fixed_parameters)
        for name, fixed_parameters in FILTERS.values()
    },
    "LabelNoiseFilter, review list": partial(_run_filter, "LabelNoiseFilter", flags="review_mask_"),
    **{f"outlier, {s}": partial(_run_filter, "OutlierFilter", method=s) for s in OUTLIER_SCORES},
    **{f"cleanlab, {model}": partial(_run_cleanlab_on_task, model) for model in MODELS},
    "flag all but the largest class": _flag_minority_classes,
    "flag every row": _flag_all_rows,
}
del METHODS["OutlierFilter"]
