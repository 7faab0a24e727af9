"""Keeps the tests out of the user's kernel cache. One run's workers share a new one."""

import os
import tempfile


def pytest_configure(config):
    if hasattr(config, "workerinput"):
        return
    folder = tempfile.TemporaryDirectory(prefix="tilegemm-cache-")
    config.add_cleanup(folder.cleanup)
    os.environ["TILEGEMM_CACHE_DIR"] = folder.name
    os.environ.pop("TILEGEMM_CACHE_MIB", None)
