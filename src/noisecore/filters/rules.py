"""Short rules that contradict a row's label. They are independent of the filter's models."""

import numpy as np
from numpy.typing import NDArray

from noisecore.kernels.balance import balance_weights
from noisecore.kernels.c45 import C45, Tree
from noisecore.kernels.normals import compute_class_scatter
from noisecore.kernels.training import TrainingSet
from noisecore.table import Labels, Schema, Table

_MAX_ROWS, _MIN_ROWS, _MAX_VALUES = 40_000, 2_000, 1_000_000
_MAX_LEAVES, _MIN_LEAF_SIZE, _MAX_DEPTH = 200, 5, 6
_MAX_NUMERIC_COLUMNS = 5000
_Z_95 = 1.96
# A shorter rule is preferred if it has at least this fraction of the best rule's gain.
_MIN_RELATIVE_GAIN = 0.9


def find_rules(
    table: Table, labels: Labels, is_flagged: NDArray[np.bool_], rows: NDArray[np.intp]
) -> list[str | None]:
    """Return a rule for each of ``rows``, or None where the tree does not contradict its label.

    The tree is fitted without the flagged rows. Its rules are then counted on all rows, with their
    input labels, because the unflagged rows alone would overestimate every rule's precision.
    """
    if is_flagged.all():
        return [None] * len(rows)
    table = _screen_columns(table, labels)
    tree = _fit_tree(table, labels, np.flatnonzero(~is_flagged))
    terminal_nodes = _find_terminal_nodes(tree, table.values)
    counts = _count_node_classes(tree, terminal_nodes, labels)
    priors = labels.counts / table.n_rows
    class_gains = _compute_wilson_bounds(counts) - priors
    classes, gains = class_gains.argmax(axis=1), class_gains.max(axis=1)

    def make_rule(terminal_node: int) -> tuple[int, str | None]:
        path = _get_path(tree, terminal_node)
        informative_nodes = [node for node in path if gains[node] > 0]
        if not informative_nodes:
            return -1, None
        # The deepest node determines the class, so the rule is independent of the flag.
        code = classes[informative_nodes[-1]]
        informative_nodes = [node for node in informative_nodes if classes[node] == code]
        min_gain = _MIN_RELATIVE_GAIN * gains[informative_nodes].max()
        node = next(node for node in informative_nodes if gains[node] >= min_gain)
        conditions = _format_conditions(tree, path[: path.index(node) + 1], table.schema)
        count, size = counts[node, code], counts[node].sum()
        return code, (
            f"if {conditions} then {labels.classes[code]} ({count:,} of {size:,} rows: "
            f"{count / size:.1%}, against {priors[code]:.1%} overall)"
        )

    rules = {
        terminal_node: make_rule(terminal_node)
        for terminal_node in np.unique(terminal_nodes[rows]).tolist()
    }
    pairs = zip(terminal_nodes[rows].tolist(), labels.codes[rows].tolist(), strict=True)
    return [
        None if rules[terminal_node][0] == code else rules[terminal_node][1]
        for terminal_node, code in pairs
    ]


def _screen_columns(table: Table, labels: Labels) -> Table:
    """Keep the numeric columns whose class means differ most, since the tree sorts each column."""
    if table.numeric.shape[1] <= _MAX_NUMERIC_COLUMNS:
        return table
    between, within = compute_class_scatter(table, labels)
    explained = between / (between + within).clip(1e-300)
    best = np.argsort(-explained, stable=True)[:_MAX_NUMERIC_COLUMNS]
    is_kept = table.schema.is_categorical.copy()
    is_kept[np.flatnonzero(~is_kept)[best]] = True
    return table.take_columns(is_kept)


def _fit_tree(table: Table, labels: Labels, rows: NDArray[np.intp]) -> Tree:
    """Fit on evenly spaced rows of each class, with the classes weighted equally."""
    max_rows = np.clip(_MAX_VALUES // table.n_columns, _MIN_ROWS, _MAX_ROWS)
    if len(rows) > max_rows:
        codes, class_quota = labels.codes[rows], max(1, max_rows // labels.n_classes)
        class_rows = np.split(rows[codes.argsort(stable=True)], np.bincount(codes).cumsum()[:-1])
        rows = np.concatenate(
            [indices[:: len(indices) // class_quota + 1] for indices in class_rows]
        )
    weights = balance_weights(np.ones(len(rows)), labels.codes[rows])
    if table.n_rows <= max_rows:
        # Rows of weight zero are ignored, which saves a copy of a wide table.
        weights = np.bincount(rows, weights, table.n_rows).astype(np.float64)
        sample = TrainingSet(table, labels, weights)
    else:
        sample = TrainingSet(table.take_rows(rows), labels.take_rows(rows), weights)
    return C45("full", max(_MIN_LEAF_SIZE, len(rows) / _MAX_LEAVES)).fit(sample, weights)


def _find_terminal_nodes(tree: Tree, values: NDArray[np.float64]) -> NDArray[np.intp]:
    """Return each row's terminal node: a leaf, a test of a missing value, or the depth limit."""
    terminal_nodes, pending_rows = np.zeros(len(values), dtype=np.intp), np.arange(len(values))
    for _ in range(_MAX_DEPTH):
        nodes = terminal_nodes[pending_rows]
        columns = tree.columns[nodes]
        test_values = values[pending_rows, columns]
        can_descend = (columns >= 0) & ~np.isnan(test_values)
        pending_rows, nodes, test_values = (
            pending_rows[can_descend],
            nodes[can_descend],
            test_values[can_descend],
        )
        thresholds = tree.thresholds[nodes]
        branches = np.where(np.isnan(thresholds), test_values, test_values > thresholds)
        terminal_nodes[pending_rows] = tree.children[nodes] + branches
    return terminal_nodes


def _count_node_classes(
    tree: Tree, terminal_nodes: NDArray[np.intp], labels: Labels
) -> NDArray[np.intp]:
    """Return nodes x classes: the number of rows that pass through each node."""
    bins = terminal_nodes * labels.n_classes + labels.codes
    counts = np.bincount(bins, minlength=tree.counts.size).reshape(tree.counts.shape)
    for node in range(len(counts) - 1, 0, -1):
        counts[tree.parents[node]] += counts[node]
    return counts


def _compute_wilson_bounds(counts: NDArray[np.intp]) -> NDArray[np.float64]:
    """Return the lower bound of the 95% Wilson interval for each class fraction of each node."""
    n = np.maximum(counts.sum(axis=1, keepdims=True), 1)
    half_width = _Z_95 * np.sqrt(counts * (1 - counts / n) + _Z_95**2 / 4)
    return np.where(counts > 0, (counts + _Z_95**2 / 2 - half_width) / (n + _Z_95**2), 0)


def _get_path(tree: Tree, node: int) -> list[int]:
    """Return the nodes below the root, down to ``node``."""
    return [*_get_path(tree, tree.parents[node]), node] if node else []


def _format_conditions(tree: Tree, path: list[int], schema: Schema) -> str:
    """Format the tests of ``path``. A later test of a column replaces the one that it tightens."""
    tests = {}
    for node in path:
        parent = tree.parents[node]
        column, branch = tree.columns[parent], node - tree.children[parent]
        if schema.is_categorical[column]:
            tests[column, "="] = schema.get_categories(column)[branch]
        else:
            threshold = repr(float(tree.thresholds[parent])).removesuffix(".0")
            tests[column, ">" if branch else "<="] = threshold
    return " and ".join(
        f"{schema.names[c]} {operator} {value}" for (c, operator), value in tests.items()
    )
