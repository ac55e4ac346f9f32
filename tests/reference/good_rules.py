"""One iteration of the good-rules filter, rule by rule and row by row."""

from collections import Counter

import numpy as np

import noisecore as nc


def compute_rule_votes(X, y, partitions, rule_fraction):
    """Return rows x partitions: whether a good rule of that partition contradicts the row."""
    n_classes, partition_models = len(set(y)), []
    for partition in range(partitions.max() + 1):
        in_partition = partitions == partition
        leaves = nc.C45Classifier().fit(X[in_partition], y[in_partition]).apply(X)
        rules = []
        for leaf in sorted(set(leaves[in_partition])):
            covered = Counter(sorted(y[in_partition & (leaves == leaf)]))
            [(label, correct)] = covered.most_common(1)
            precision = (correct + 1) / (covered.total() + n_classes)
            rules.append((-precision, -covered.total(), leaf, label))
        partition_models.append((leaves, sorted(rules)))
    n_kept = max(1, round(rule_fraction * np.mean([len(rules) for _, rules in partition_models])))
    votes = np.zeros((len(y), len(partition_models)), dtype=bool)
    for partition, (leaves, rules) in enumerate(partition_models):
        for _, _, leaf, label in rules[:n_kept] if len(rules) > 1 else []:
            votes[(leaves == leaf) & (y != label), partition] = True
    return votes
