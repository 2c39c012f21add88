from treedraft.stats import expected_tokens, speed_up


def test_deeper_tokens_need_all_before_them():
    assert expected_tokens([0.5, 0.5]) == 1.75


def test_speed_up_is_tokens_for_each_round():
    assert speed_up(tokens=12, rounds=4) == 3
