"""A cluster of two nodes on this machine, which talks to nothing but loopback."""

import fcntl
import os
import socket
import struct
import tempfile
from pathlib import Path

import pytest

# Ray reads these when it is imported, and its processes inherit them.
os.environ |= {
    # On every system, this makes it take loopback instead of looking for a route to the internet.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "RAY_USAGE_STATS_ENABLED": "0",
    # Otherwise it would still report that reporting is off. This is no address.
    "RAY_USAGE_STATS_REPORT_URL": "nowhere",
    "RAY_DATA_DISABLE_PROGRESS_BARS": "1",
}


@pytest.fixture(scope="session")
def _loopback():
    """Serve's replicas listen on every interface, whatever is set, so there must be no other."""
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        pytest.exit("run these with `make test-ray`, which gives them a network of their own")
    set_flags, up = 0x8914, 1  # SIOCSIFFLAGS and IFF_UP
    with socket.socket() as handle:
        fcntl.ioctl(handle, set_flags, struct.pack("16sH22x", b"lo", up))


@pytest.fixture(scope="session", autouse=True)
def _cluster(_loopback):
    import ray
    from ray.cluster_utils import Cluster

    # Not pytest's folder, in which the paths of Ray's sockets would be too long.
    with tempfile.TemporaryDirectory() as home, pytest.MonkeyPatch.context() as patch:
        # Without this file, Ray asks the clouds' metadata services where it is running.
        Path(home, "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
        patch.setenv("HOME", home)
        patch.setenv("RAY_TMPDIR", home)
        node = {"node_ip_address": "127.0.0.1", "num_cpus": 3, "object_store_memory": 200 << 20}
        cluster = Cluster(initialize_head=True, head_node_args={**node, "include_dashboard": False})
        try:
            cluster.add_node(**node)
            ray.init(cluster.address)
            yield
        finally:
            ray.shutdown()
            cluster.shutdown()
