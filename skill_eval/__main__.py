from skill_eval.cli import program

program()
