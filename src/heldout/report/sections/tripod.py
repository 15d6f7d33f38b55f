"""The items of TRIPOD+AI (Collins et al., BMJ 385, 2024, e078378), in heldout's own words."""

from collections.abc import Mapping
from typing import NamedTuple

from heldout.report.tables import Cell, Row, Table


class _Item(NamedTuple):
    number: str
    asks: str
    anchor: str = ""
    """Where the run answers it, if that part is on the page."""
    to_add: str = ""


_ITEMS = (
    _Item("1", "A title that says it is a prediction model, for whom and of what"),
    _Item("2", "An abstract that follows the checklist for abstracts"),
    _Item("3a", "The setting in care, earlier models, and why another is needed"),
    _Item("3b", "Who would use the model, on whom, and at which step of care"),
    _Item("3c", "Inequalities in health that are already known"),
    _Item("4", "Whether the aim is to develop a model, to evaluate one, or both"),
    _Item("5a", "Where the data came from, and whom they represent"),
    _Item("5b", "When recruitment and follow-up began and ended"),
    _Item("6a", "The kind, number and places of the centres"),
    _Item("6b", "Who could be included"),
    _Item("6c", "Which treatments were given, and how the analysis deals with them"),
    _Item(
        "7",
        "How the data were cleaned and checked",
        "trust",
        "what you did before saving the table",
    ),
    _Item("8a", "What the outcome is, and how and when it was established"),
    _Item("8b", "Who judged the outcome, if that took judgement"),
    _Item("8c", "Whether they were blinded"),
    _Item("9a", "Which predictors were candidates", "methods-data", "why you chose them"),
    _Item("9b", "What each predictor is, and how and when it was measured"),
    _Item("9c", "Who judged the predictors, if that took judgement"),
    _Item("10", "Why the sample is large enough", "methods-size", "how its size came about"),
    _Item(
        "11", "What was done about missing values", "methods-preprocessing", "why they are missing"
    ),
    _Item("12a", "Which rows trained, tuned and tested the model", "methods-design"),
    _Item("12b", "How predictors were scaled or transformed", "methods-preprocessing"),
    _Item(
        "12c",
        "The models, their tuning and their internal validation",
        "methods-models",
        "why these models",
    ),
    _Item("12d", "How differences between centres were analysed", "sites"),
    _Item("12e", "Which measures and plots judge the model", "methods-evaluation"),
    _Item("12f", "How the model was updated after its evaluation, if it was"),
    _Item("12g", "How the evaluated predictions were computed", "methods-choices"),
    _Item("13", "Whether rare classes were weighted or resampled", "methods-balance"),
    _Item(
        "14",
        "What was done about fairness",
        "subgroups",
        "why these subgroups, and anything else you did",
    ),
    _Item("15", "What the model puts out, and how any threshold was set", "methods-choices"),
    _Item(
        "16",
        "How the evaluation data differ from the development data",
        "differences",
        "differences in setting, eligibility and measurement",
    ),
    _Item("17", "Ethical approval and consent"),
    _Item("18a", "Who paid, and what say they had"),
    _Item("18b", "Competing interests"),
    _Item("18c", "Where the protocol is, if there is one"),
    _Item("18d", "The study's registration, if any"),
    _Item("18e", "How others can get the data"),
    _Item(
        "18f", "How others can get the code", "methods-software", "where you publish config.yaml"
    ),
    _Item("19", "What part patients and the public took"),
    _Item(
        "20a",
        "How many were read, left out and analysed",
        "rows",
        "anyone left out before the table was saved",
    ),
    _Item("20b", "What the participants were like", "rows"),
    _Item("20c", "The evaluation rows beside the development rows", "differences"),
    _Item("21", "The rows and events in each step of the analysis", "rows"),
    _Item(
        "22", "The model in full, so that others can apply it", "equation", "any limits on its use"
    ),
    _Item("23a", "Performance with intervals, also in subgroups", "performance"),
    _Item("23b", "Performance in each centre", "sites"),
    _Item("24", "The results of any update to the model"),
    _Item("25", "What the results mean, for fairness too"),
    _Item("26", "The study's limitations"),
    _Item("27a", "What to do in practice when an input is poor or missing"),
    _Item("27b", "What users must do and know"),
    _Item("27c", "What research should come next"),
)


_OF_DEVELOPMENT = ("9a", "12a", "12b", "12c", "22")
"""The official form asks these only of a study that develops a model."""


def checklist(titles: Mapping[str, str], *, is_published: bool = False) -> Table:
    """`titles` has the title of each part of this report, by its anchor."""
    rows = []
    for item in _ITEMS:
        where = Cell("For the author")
        if is_published and item.number in _OF_DEVELOPMENT:
            where = Cell("Not for a validation study")
        elif is_published and item.anchor == "differences":
            where = Cell("For the author", "Compare Table 1 with that of the model's own paper.")
        elif item.anchor in titles:
            where = Cell(titles[item.anchor], item.to_add and f"Add {item.to_add}.", item.anchor)
        rows.append(Row([item.number, item.asks, where], "" if where.anchor else "faint"))
    note = (
        "The items are paraphrased from Collins et al., BMJ 2024;385:e078378. Journals ask for the "
        "official form, with page numbers."
    )
    return Table(
        "TRIPOD+AI checklist", ["Item", "Asks for", "Where"], rows, note, (0, 1, 2), "stacked"
    )
