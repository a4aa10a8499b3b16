import os

import pytest

# The slowest notebook runs in English only, unless its Chinese copy is named on the command line.
collect_ignore = ["notebooks/zh/4-claims.ipynb"]


def pytest_configure(config):
    # How long a cell takes must not show in its output. Kernels started by nbval inherit this.
    os.environ["TQDM_DISABLE"] = "1"
    os.environ["BPLAB_LANGUAGE"] = "en"  # whatever the locale of the machine


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if item.path.suffix == ".ipynb":
            item.add_marker(pytest.mark.notebook)
        elif item.path.parent.name == "browser":
            item.add_marker(pytest.mark.browser)
