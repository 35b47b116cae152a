"""Each reason why the sandbox does not start comes with its fix."""

import os
import sys
import tempfile

import pytest

from skill_eval.system import sandbox
from tests.support import need, write

REFUSING = "#!/bin/sh\necho 'bwrap: setting up uid map: Permission denied' >&2; exit 1\n"
REFUSING_INSIDE_ITSELF = '#!/bin/sh\ncase " $* " in *" bwrap "*) exit 1;; esac\n'


def obstacle_with(folder, bwrap):
    return sandbox.find_startup_error({"PATH": str(write(folder, {"bwrap": bwrap, "socat": "#!/bin/sh\n"}))})


def test_a_working_sandbox_has_no_obstacle():
    need("bwrap")
    need("socat")
    assert sandbox.find_startup_error(os.environ) is None


def test_windows_is_sent_to_wsl(monkeypatch):
    monkeypatch.setattr(sys, "platform", "win32")
    assert "WSL" in sandbox.find_startup_error({})


def test_missing_packages_come_with_the_command_that_installs_them(tmp_path):
    assert "apt-get install bubblewrap socat" in sandbox.find_startup_error({"PATH": str(tmp_path)})


def test_a_temporary_folder_too_long_for_sockets_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / ("x" * 50)))
    assert "TMPDIR" in obstacle_with(tmp_path, "#!/bin/sh\n")


@pytest.mark.parametrize("bwrap", [REFUSING, REFUSING_INSIDE_ITSELF])
def test_refused_namespaces_name_ubuntus_setting(tmp_path, monkeypatch, bwrap):
    monkeypatch.setattr(sandbox, "_CONTAINER_MARKERS", ())
    assert "apparmor_restrict_unprivileged_userns=0" in obstacle_with(tmp_path, bwrap)


def test_refused_namespaces_in_a_container_name_its_option(tmp_path, monkeypatch):
    monkeypatch.setattr(sandbox, "_CONTAINER_MARKERS", (tmp_path,))
    assert "--privileged" in obstacle_with(tmp_path, REFUSING)
