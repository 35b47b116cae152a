import os

from skill_eval.system.scratch import scratch_folder


def test_the_folder_of_a_killed_run_is_removed_and_that_of_a_live_one_is_not():
    with scratch_folder() as live, scratch_folder() as killed:
        owner = killed / "owner"
        owner.write_text(owner.read_text().replace(f"\n{os.getpid()}", "\n99999999"))
        with scratch_folder():
            assert (live.exists(), killed.exists()) == (True, False)
