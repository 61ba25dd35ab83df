"""The command among pipes, code pages and signals."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path
from unittest import mock

import pytest

from tests.regress.support import (
    SPINNING_BOX,
    WITH_CHECKOUT,
    in_empty_folder,  # noqa: F401
    noise,
    run_psxr,
    save,
)

PSXR = [sys.executable, "-m", "psxr"]

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX pipes and signals")


def diff(actual_seed, name="a.png", env=WITH_CHECKOUT, **streams):
    save(Path("expected", name), noise())
    save(Path("actual", name), noise(seed=actual_seed))
    command = [*PSXR, "diff", "expected", "actual", "--report", "report.html"]
    return subprocess.run(command, env=env, stderr=subprocess.PIPE, check=False, **streams)


@posix_only
@pytest.mark.parametrize(("seed", "code"), [(0, 0), (1, 1)])
def test_a_closed_pipe_changes_neither_the_exit_code_nor_the_files(seed, code):
    reading, writing = os.pipe()
    os.close(reading)
    with os.fdopen(writing) as pipe:
        result = diff(seed, stdout=pipe)

    assert (result.returncode, result.stderr) == (code, b"")
    assert Path("report.html").is_file()


def test_output_that_cannot_be_written_is_one_error():
    Path("log").touch()
    with Path("log").open() as read_only:
        result = diff(0, stdout=read_only)

    assert result.returncode == 2
    assert result.stderr.startswith(b"psxr: standard output: cannot be written")
    assert len(result.stderr.splitlines()) == 1


def test_a_name_outside_the_code_page_is_escaped():
    env = {**WITH_CHECKOUT, "PYTHONIOENCODING": "cp1252"}

    assert diff(1, "é狐.png", env, stdout=subprocess.PIPE).stdout.startswith(b"\xe9\\u72d0.png: ")


@pytest.mark.parametrize(("error", "words"), [(MemoryError, "out of memory"), (KeyError, "a bug")])
def test_a_crash_does_not_pass_for_a_difference(error, words):
    with mock.patch("psxr.regress.diff.diff", side_effect=error):
        code, _, message = run_psxr("diff", "a", "b")

    assert code == 2
    assert words in message


@posix_only
def test_ctrl_c_stops_a_first_run_while_it_compiles():
    Path("box.toml").write_text(SPINNING_BOX)
    command, env = [*PSXR, "render", "box.toml", "-o", "a.gif"], {"NUMBA_CACHE_DIR": "empty"}
    with subprocess.Popen(command, env=WITH_CHECKOUT | env, stderr=subprocess.PIPE) as process:
        assert b"compiling" in process.stderr.readline()
        process.send_signal(signal.SIGINT)

        assert process.stderr.read().split() == [b"psxr:", b"interrupted"]
    assert process.returncode == 130
    assert not Path("a.gif").exists()


@pytest.mark.parametrize("then", [lambda: 1 / 0, lambda: time.sleep(0.01)])
def test_a_ctrl_c_that_python_drops_still_stops_the_command(then):
    class Finalised:
        def __del__(self):
            raise KeyboardInterrupt

    def work(*_, **__):
        Finalised()
        for _ in range(500):
            then()
        Path("finished").touch()

    with mock.patch("psxr.regress.diff.diff", work):
        code, _, message = run_psxr("diff", "a", "b")

    assert (code, message.strip()) == (130, "psxr: interrupted")
    assert not Path("finished").exists()


def test_an_accented_texture_is_found_in_an_ascii_locale():
    save(Path("roué.png"), noise())
    Path("a.mtl").write_text("newmtl m\nmap_Kd roué.png", "utf-8")
    Path("a.obj").write_text("mtllib a.mtl\nv 0 0 0\nv 1 0 0\nv 0 1 0\nvt 1 1\nf 1/1 2/1 3/1")
    env = WITH_CHECKOUT | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}

    result = subprocess.run([*PSXR, "info", "a.obj"], env=env, capture_output=True, check=True)

    assert b"16, 12" in result.stdout
    assert b"not found" not in result.stderr
