"""LabelNoiseFilter's quality against cleanlab. ``benchmarks.detection`` has the other methods."""

import numpy as np
import pytest

from benchmarks.detection import tasks
from benchmarks.detection.measures import measure_detection
from benchmarks.detection.methods import METHODS, STRONGEST_PEER
from benchmarks.inputs import HAS_REAL_DATA

pytestmark = pytest.mark.filterwarnings("ignore:::sklearn", "ignore:::cleanlab")

REAL = tasks.load_real_noise if HAS_REAL_DATA else tasks.generate_releases
FLIPPED = tasks.load_uci if HAS_REAL_DATA else tasks.generate_multiclass_tasks


def compare_with_peer(suite, metric):
    """Return the review list's and the peer's mean over the families."""
    families = {}
    for task in suite():
        families.setdefault(task.family, []).append(
            [
                measure_detection(task.error_mask, *METHODS[name](task, 0))[metric]
                for name in ("LabelNoiseFilter, review list", STRONGEST_PEER)
            ]
        )
    return np.mean([np.mean(scores, axis=0) for scores in families.values()], axis=0)


def test_ranking_real_errors(check_metric):
    score, peer = compare_with_peer(REAL, "average precision")
    name = f"average precision on real noise (cleanlab {peer:.3f})"
    check_metric(name, score, minimum=peer + 0.01 * HAS_REAL_DATA)


def test_listing_flipped_labels(check_metric):
    score, peer = compare_with_peer(FLIPPED, "F1")
    check_metric(f"F1 on flipped labels (cleanlab {peer:.3f})", score, minimum=peer + 0.02)
