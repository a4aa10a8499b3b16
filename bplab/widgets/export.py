"""What the HTML report needs to show the frames that precompute.py encodes. It is cheap to import."""

import json

from bplab.widgets.packets import VIEW_SCRIPTS, read_frontend

EXPLORER_MIME_TYPE = "application/vnd.bplab.explorer+json"


def get_report_script() -> str:
    """Return the script that turns each `<div class="bplab-explorer" data-frames="...">` into a view."""
    style_sheet = json.dumps(read_frontend("view.css"))
    scripts = read_frontend(*VIEW_SCRIPTS, "report.js")
    return f"(() => {{\nconst STYLE_SHEET = {style_sheet};\n{scripts}}})();"
