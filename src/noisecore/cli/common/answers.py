"""Report the sheets and the answers of ``--verified`` that verify no row."""

from noisecore.cli.common.output import log_warning
lazy from noisecore.loading.verified_labels import VerifiedLabels

_MAX_NAMED_ANSWERS = 5


def check_answers(result: VerifiedLabels, skip_unmatched: bool) -> None:
    for path in result.empty_sheets:
        log_warning(f"{path} has no answers in verified_label")
    descriptions = [answer.description for answer in result.unmatched_answers]
    if descriptions and not skip_unmatched:
        raise ValueError(
            f"{len(descriptions):,} answer(s) match no labelled row of the table: "
            f"{', '.join(descriptions[:_MAX_NAMED_ANSWERS])}"
            f"{', ...' * (len(descriptions) > _MAX_NAMED_ANSWERS)}; the row was deleted or edited, "
            "or the table or target is another; --skip-unmatched continues without them"
        )
    for description in descriptions:
        log_warning(f"{description} matches no labelled row of the table, and is skipped")
