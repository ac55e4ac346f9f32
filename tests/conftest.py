import pytest
from hypothesis import settings

import noisecore as nc
from tests.shared_data import get_shared_directory

settings.register_profile("quick", max_examples=40, deadline=None, derandomize=True, database=None)
settings.register_profile("fuzz", max_examples=3000, deadline=None, derandomize=False)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def shared():
    return get_shared_directory()


@pytest.fixture(params=nc.kernels.cpu_info()["supported"])
def instruction_set(request):
    with nc.kernels.use_instruction_set(request.param):
        yield request.param


@pytest.fixture(scope="module")
def dask_client():
    """Two worker processes on the loopback address."""
    distributed = pytest.importorskip("distributed")
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with (
        distributed.LocalCluster(n_workers=2, processes=True, **options) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client
