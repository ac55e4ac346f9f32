"""The page of ``recommend``."""

from noisecore import plot
from noisecore.report.page import Page, ReportTable
from noisecore.workflows.search import Recommendation


def build_recommendation_page(
    recommendation: Recommendation,
    best_workflows: ReportTable,
    conclusion: str,
    n_rows: int,
    target: str,
) -> Page:
    summary_fields = {
        "Selected": str(recommendation.best.workflow),
        "Rows": n_rows,
        "Target": target,
    }
    page = Page("Does removing outliers help?", summary_fields)
    page.add_section("Conclusion", conclusion)
    page.add_table(best_workflows)
    page.add_section(
        "Workflows tried",
        "The best validation scores are biased upward, because they were used for selection. "
        "Report the test scores above.",
    )
    page.add_plot(
        "The validation scores of the best workflows", plot.workflow_scores, recommendation
    )
    scores = recommendation.tried.items()
    rows = [[number, str(workflow), score] for number, (workflow, score) in enumerate(scores, 1)]
    page.add_table(ReportTable(["turn", "workflow", "validation"], rows, {"validation": ".4f"}))
    return page
