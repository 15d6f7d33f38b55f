"""The files of one set's report."""

import logging

from heldout.report.docx import write_word
from heldout.report.evidence import Evidence
from heldout.report.figures.gallery import draw_all
from heldout.report.latex import write_latex
from heldout.report.outline import outline
from heldout.report.page import write_page
from heldout.report.spreadsheets import write_cases, write_csv, write_sites
from heldout.report.summary import summarise
from heldout.report.text import write_text
from heldout.storage.layout import SetFolder
from heldout.storage.records import Provenance

log = logging.getLogger(__name__)


def write_tables(folder: SetFolder, evidence: Evidence, provenance: Provenance) -> None:
    summary = summarise(evidence)
    summary.save(folder.summary, provenance)
    write_csv(folder.table, summary)
    write_sites(folder.sites, evidence.overall)
    write_text(folder.text, evidence)
    write_latex(folder.latex, evidence)
    overall, task = evidence.overall, evidence.task
    write_cases(folder.errors, overall.worst_errors, "error", task)
    write_cases(folder.disagreements, overall.disagreements, "sd", task)


def write_pages(folder: SetFolder, evidence: Evidence) -> None:
    gallery = draw_all(evidence)
    gallery.save(folder.figures)
    if gallery.warning:
        log.warning(gallery.warning)
    sections = evidence.said(outline(evidence, gallery))
    write_page(folder.page, evidence, sections)
    write_word(folder.word, evidence, sections)
