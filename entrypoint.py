"""What `action.yml` runs. Each input is read from INPUT_ plus its name in upper snake case."""

import sys

from skill_eval.github.secret_inputs import take_environment

if __name__ == "__main__":
    environ = take_environment()  # It restarts the process, so it comes before the slow imports.
    from skill_eval.github.action import main

    sys.exit(main(sys.argv[1:], environ))
