"""Fetching Unix MicroPython, with stand-ins for the network and for micromamba."""

import io
import sys
import tarfile
import time
from types import SimpleNamespace

import pytest
import requests
from ensureconda import installer, resolve

from tinybayes_board.sim import micropython

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="nothing is fetched on Windows")


@pytest.fixture
def prefix(tmp_path, monkeypatch):
    """On a machine that has no micromamba."""
    monkeypatch.setattr(resolve, "which_no_shims", lambda name: None)
    for module in (resolve, installer):
        monkeypatch.setattr(module, "site_path", lambda: tmp_path / "tools")
    return tmp_path / "cache" / "micropython"


def offer_micromamba(monkeypatch, script):
    program, archive = f"#!/bin/sh\n{script}\n".encode(), io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w:bz2") as tar:
        member = tarfile.TarInfo("bin/micromamba")
        member.size = len(program)
        tar.addfile(member, io.BytesIO(program))
    reply = SimpleNamespace(content=archive.getvalue())
    monkeypatch.setattr(installer, "request_url_with_retry", lambda url: reply)


def test_micromamba_is_downloaded_and_only_the_interpreter_stays(prefix, monkeypatch):
    offer_micromamba(
        monkeypatch, 'until [ "$1" = --prefix ]; do shift; done; mkdir "$2"; touch "$2/made"'
    )
    micropython.install(prefix)
    assert sorted(prefix.parent.rglob("*")) == [prefix, prefix / "made"]


def test_a_failed_fetch_names_its_cause_and_leaves_nothing(prefix, monkeypatch, capsys):
    offer_micromamba(monkeypatch, "echo no such build >&2; exit 1")
    micropython.install(prefix)
    assert "could not be set up: no such build" in capsys.readouterr().err
    assert not any(prefix.parent.iterdir())


def test_offline_it_gives_up_without_waiting(prefix, monkeypatch, capsys):
    def unreachable(*_, **__):
        raise requests.ConnectionError("no route")

    monkeypatch.setattr(requests, "get", unreachable)
    monkeypatch.setattr(time, "sleep", lambda seconds: pytest.fail("it waited to try again"))
    micropython.install(prefix)
    assert "could not be set up: no route" in capsys.readouterr().err
    assert not any(prefix.parent.iterdir())
