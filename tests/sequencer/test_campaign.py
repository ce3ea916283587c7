import pytest

from tests.campaign import run_campaign_seed


@pytest.mark.parametrize("seed", [*range(180), 314, 431, 544, 1367, 6115, 6792])
def test_no_random_mishap_breaks_a_rule(seed, tmp_path):
    assert run_campaign_seed(seed, tmp_path).worst_ratio <= 1
