"""Call noisecore's kernels, which release the GIL, from an application's thread pool."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np

import noisecore as nc


def compute_neighbor_distances(project):
    """Return each module's mean distance to its five nearest. n_jobs=1 avoids nested threads."""
    return nc.kernels.nearest_neighbors(project, 5, scale=True, n_jobs=1).distances.mean(axis=1)


projects = [nc.datasets.make_defects(5000, 12, random_state=seed)[0] for seed in range(4)]
with ThreadPoolExecutor() as pool:
    for index, distances in enumerate(pool.map(compute_neighbor_distances, projects)):
        print(f"project {index}: module {np.argmax(distances)} is the most isolated")
