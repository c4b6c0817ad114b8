import pytest
from hypothesis import given
from hypothesis import strategies as st

from dart.distributed.pools import Pool, plan_pools


@pytest.mark.parametrize(
    ("resources", "device", "may_grow", "pools"),
    [
        ({"CPU": 4}, "auto", False, [("fused", 4, 4, 1, 0)]),
        ({"CPU": 4, "GPU": 1}, "cpu", True, [("fused", 4, 100, 1, 0)]),
        ({"CPU": 32, "GPU": 2}, "auto", False, [("decode", 30, 30, 1, 0), ("infer", 2, 2, 1, 1)]),
        ({"CPU": 2, "GPU": 1}, "cuda", False, [("decode", 2, 2, 1, 0), ("infer", 1, 1, 0, 1)]),
        ({}, "cuda", True, [("decode", 1, 100, 1, 0), ("infer", 1, 100, 0, 1)]),
    ],
)
def test_known_clusters(resources, device, may_grow, pools):
    assert plan_pools(resources, 100, device, may_grow) == [Pool(*pool) for pool in pools]


@given(
    st.integers(1, 200), st.integers(0, 16), st.integers(1, 500), st.sampled_from(["auto", "cpu"])
)
def test_a_fixed_cluster_can_schedule_every_actor(cpus, gpus, batches, device):
    pools = plan_pools({"CPU": cpus, "GPU": gpus}, batches, device, may_grow=False)
    assert sum(pool.most * pool.cpus for pool in pools) <= cpus
    assert sum(pool.most * pool.gpus for pool in pools) <= gpus
    assert all(1 <= pool.actors == pool.most <= batches for pool in pools)
