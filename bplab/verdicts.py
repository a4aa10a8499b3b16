"""From many starts to a verdict on a claim, with its uncertainty."""

from math import sqrt
from statistics import NormalDist

import pandas as pd

from bplab.i18n import N_, _
from bplab.i18n.notebook_translation import tr


def compute_interval(k: int, n: int) -> tuple[float, float]:
    """Return Wilson's 95% interval for the chance of an event that happened in k of n independent trials."""
    z = NormalDist().inv_cdf(0.975)
    center, radius = k + z * z / 2, z * sqrt(k * (n - k) / n + z * z / 4)
    return max(0.0, (center - radius) / (n + z * z)), min(1.0, (center + radius) / (n + z * z))


def judge(claim: str, came_true: pd.Series) -> pd.DataFrame:
    """The verdict on a claim that came true, or did not, in each start.

    It *holds* if the whole interval for its chance is above one half, *fails* if it is all below, and is
    *undecided* otherwise. The last level of the index is the start; each case in the others gets a row.
    """
    if came_true.dtype != bool or came_true.empty:
        raise ValueError(_("Give True or False for each start, such as accuracy > 0.99."))
    levels = list(range(came_true.index.nlevels - 1))
    cases = came_true.groupby(level=levels if levels[1:] else 0, sort=False) if levels else [("", came_true)]
    rows = {}
    for case, starts in cases:
        low, high = compute_interval(int(starts.sum()), len(starts))
        rows[claim, ", ".join(str(tr(part)) for part in case) if levels[1:] else str(case)] = {
            N_("came true in"): _("{k} of {n}").format(k=starts.sum(), n=len(starts)),
            N_("95% interval"): _("{low:.1%} to {high:.1%}").format(low=low, high=high),
            N_("verdict"): N_("holds") if low > 0.5 else N_("fails") if high < 0.5 else N_("undecided"),
        }
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis([N_("claim"), N_("case")])
