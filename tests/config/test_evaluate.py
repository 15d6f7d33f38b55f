import pytest


@pytest.mark.parametrize(("resamples", "message"), [(1, "gives no interval"), (-5, "found '-5'")])
def test_resamples_that_give_no_interval_are_refused(refusal, resamples, message):
    assert message in refusal(f"evaluate: {{bootstrap: {resamples}}}")


def test_zero_resamples_are_allowed(load):
    assert load("evaluate: {bootstrap: 0}").evaluate.bootstrap == 0
