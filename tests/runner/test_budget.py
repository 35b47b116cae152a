import threading
from concurrent.futures import ThreadPoolExecutor

from skill_eval.runner.budget import Budget
from tests.support.runs import wait_until


def test_a_budget_serves_trials_in_the_order_that_they_came():
    budget, served = Budget(1, threading.Event()), []

    def trial(number):
        with budget.account():
            served.append(number)

    with ThreadPoolExecutor(8) as pool, budget.account():
        for number in range(8):
            pool.submit(trial, number)
            wait_until(lambda number=number: len(budget._waiting) > number)
    assert served == list(range(8))
