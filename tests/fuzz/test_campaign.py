"""A campaign counts what it has run, and carries on after a failure."""

import io
import itertools

from fuzz.campaign import Campaign
from fuzz.generator import programs
from fuzz.script import Script

HALVE = "def program(x):\n    return x / 2\n"


def test_a_campaign_counts_features_and_outlives_an_abort():
    scripts = [
        Script(HALVE, ("__import__('os').abort()",)),
        Script(HALVE, ("program(np.ones(500_000))",)),
        Script(HALVE, ("program(3)",), options={"opt_level": 0}),
    ]
    campaign = Campaign((("types", each) for each in scripts), io.StringIO(), reductions=0)
    campaign.run(workers=2)
    counts = campaign.counts["types"]
    assert [counts[each] for each in ("distinct", "agreed", "failed", "default opt")] == [
        3,
        2,
        1,
        2,
    ]
    assert [counts[each] for each in ("threads", "tiles", "vectors")] == [1, 1, 1]
    assert "os').abort()" in campaign.log.getvalue()
    assert "abort with status" in campaign.summary()


def test_no_program_starts_after_the_time_limit():
    campaign = Campaign(programs(0), io.StringIO(), seconds=0)
    campaign.run(workers=1)
    assert not campaign.counts


def test_a_seed_repeats_its_programs():
    first, second, other = (list(itertools.islice(programs(seed), 12)) for seed in (1, 1, 2))
    assert first == second != other
