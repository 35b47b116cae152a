from skill_eval.models.transcript import Usage


def test_one_unknown_cost_makes_the_total_unknown():
    assert Usage.total([Usage(cost_usd=1), None]).cost_usd == 1
    assert Usage.total([Usage(cost_usd=1), Usage(input_tokens=5)]) == Usage(input_tokens=5)


def test_unknown_tokens_and_none_spent_do_not_add_up_to_zero():
    assert Usage.total([Usage(), Usage.total([])]).tokens is None
