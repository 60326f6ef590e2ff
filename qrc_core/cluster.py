"""An executor on a Dask cluster. Dask is an optional extra, imported only here."""

import logging
from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import contextmanager

from qrc_core import checks
from qrc_core.sweep import package_version

CONNECT_SECONDS = 10


@contextmanager
def dask_executor(address: str) -> Iterator[Executor]:
    """The executor of the scheduler at ``address``, whose workers must run this same version."""
    if not address.strip():
        checks.refuse("scheduler", "an address such as tcp://HOST:8786", address)
    try:
        from distributed import Client
    except ImportError as error:
        raise ValueError("A scheduler needs Dask: install qrc-explorer[dask].") from error
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ConnectionError(f"Cannot reach a Dask scheduler at {address}: {error}") from error
    with client:
        try:
            versions = client.run(package_version)
        except Exception as error:  # Dask passes a worker's ImportError on as a bare Exception
            raise ValueError(f"Each worker needs qrc-explorer installed: {error}") from error
        if others := set(versions.values()) - {package_version()}:
            raise ValueError(
                f"Some workers run qrc-explorer {', '.join(sorted(others))}, "
                f"and this is {package_version()}. Install one version everywhere."
            )
        if not versions:
            logging.getLogger(__name__).warning("The scheduler has no workers yet; waiting.")
        yield client.get_executor(pure=False)
