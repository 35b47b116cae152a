"""What is found out about an agent's program."""

import os

from skill_eval.agents.programs import digest_program, version_of


def test_a_program_is_asked_once_for_as_long_as_it_stays_the_same(here):
    program = here / "agent"
    digests = []
    for version in ("1.0", "2.0.1"):
        program.write_text(f"#!/bin/sh\necho asked >> {here}/log\necho {version}\n")
        program.chmod(0o755)
        assert [version_of(program, os.environ) for _ in range(3)] == [version] * 3
        digests.append(digest_program(program))
    assert (here / "log").read_text() == "asked\n" * 2
    assert digests[0] != digests[1]
