"""The pytest plugin. It is loaded by every pytest run, so all else is imported on use."""

import os
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from psxr.regress.fixture import Golden
    from psxr.regress.outcome import Outcome

_OUTCOMES = pytest.StashKey[list["Outcome"]]()


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("psxr", "golden frames")
    group.addoption(
        "--psxr-update", action="store_true", help="Accept the frames that psxr_golden checks."
    )
    group.addoption("--psxr-report", metavar="FILE.html", help="Write the results as one page.")
    group.addoption(
        "--psxr-out",
        metavar="FOLDER",
        default="psxr-diff",
        help="Where the pictures of failures go. Default: psxr-diff.",
    )
    parser.addini(
        "psxr_baseline",
        "The folder of baselines, from the root. Default: baselines, beside each test file.",
    )


@pytest.fixture
def psxr_golden(request: pytest.FixtureRequest) -> "Golden":
    """Call it with a scene, a scene file or a picture, to check that against its baselines."""
    from psxr.regress.fixture import Golden

    return Golden(request, request.config.stash.setdefault(_OUTCOMES, []))


def pytest_sessionfinish(session: pytest.Session) -> None:
    config = session.config
    if (report := config.getoption("psxr_report")) and _OUTCOMES in config.stash:
        from psxr.regress.report import write_report

        path = config.invocation_params.dir / report
        if worker := os.environ.get("PYTEST_XDIST_WORKER"):
            path = path.with_stem(f"{path.stem}-{worker}")
        write_report(path, config.stash[_OUTCOMES])
