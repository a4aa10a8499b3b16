"""The report as one HTML file that holds every script and image that it uses."""

from base64 import b64encode
from copy import copy
from hashlib import sha256
from importlib.resources import files

from bs4 import BeautifulSoup
from pygments.formatters import HtmlFormatter

from bplab.i18n import _, get_language
from bplab.report.document import ReportDocument
from bplab.report.rendering import TEMPLATES
from bplab.report.writers import sign_html
from bplab.utils.files import read_mathjax
from bplab.widgets.export import get_report_script


def encode_report(report: ReportDocument) -> bytes:
    body = copy(report.body)
    _fold_notebook_tasks(body)
    scripts = [(files("bplab.report") / "templates" / "report.js").read_text(encoding="utf-8")]
    if report.body.select_one(".bplab-explorer"):
        scripts.append(get_report_script())
    if report.body.select_one(".math") or 'class="math' in report.title + report.subtitle:
        scripts.append(read_mathjax())
    html = TEMPLATES.get_template("page.html.j2").render(
        report=report,
        body=body,
        language=get_language(),
        code_styles=HtmlFormatter(style="default").get_token_style_defs(".cell"),
        scripts={b64encode(sha256(script.encode()).digest()).decode(): script for script in scripts},
    )
    return sign_html(html.encode())


def _fold_notebook_tasks(body: BeautifulSoup) -> None:
    """Give each "Try it" section a task for the page's sliders, and fold those that need the notebook."""
    for heading in body.select(".text:has(+ .cell > figure > .bplab-explorer) > :is(h2, h3)"):
        if heading.get_text().endswith(_("Try it")):
            summary = body.new_tag("summary", string=_("Tasks for the notebook, which has more controls"))
            details = body.new_tag("details")
            details.extend([summary, *heading.next_siblings])
            task = _("Move one slider at a time. Predict first: how will the boundary and the error change?")
            heading.insert_after(body.new_tag("p", string=task), details)
