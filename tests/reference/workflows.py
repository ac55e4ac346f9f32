"""Average ranking and portfolio reduction, on dicts of workflow to (accuracy, seconds)."""

import numpy as np


def compute_a3r(result, power):
    accuracy, seconds = result
    return accuracy / seconds**power


def compute_average_ranks(tables, workflows, power):
    def compute_rank(table, workflow):
        score = compute_a3r(table[workflow], power)
        scores = [compute_a3r(table[w], power) for w in workflows]
        return (
            sum(other > score for other in scores)
            + (sum(other == score for other in scores) + 1) / 2
        )

    return {w: np.mean([compute_rank(table, w) for table in tables]) for w in workflows}


def reduce_portfolio(tables, power, top, min_frequency):
    competitive = set()
    for table in tables:
        for exponent in (power, 0):
            scores = {w: (-compute_a3r(result, exponent), result[1]) for w, result in table.items()}
            competitive.update(sorted(table, key=scores.get)[: max(1, round(top * len(table)))])
    methods = [w.method for w in competitive]
    return {
        w
        for w in competitive
        if w.method == "none" or methods.count(w.method) / len(competitive) >= min_frequency
    }


def compute_loss_at(table, order, time):
    accuracies = [accuracy for accuracy, _ in table.values()]
    best_accuracy, elapsed_seconds = min(accuracies), 0
    for workflow in order:
        elapsed_seconds += table[workflow][1]
        if elapsed_seconds <= time:
            best_accuracy = max(best_accuracy, table[workflow][0])
    return max(accuracies) - best_accuracy
