"""A Dask cluster as an executor."""

from collections.abc import Iterator
from concurrent.futures import CancelledError, Executor
from contextlib import contextmanager

from pinnpoint.errors import InputError

PATIENCE = 10  # seconds to reach the scheduler


@contextmanager
def executor_at(address: str | None) -> Iterator[Executor | None]:
    if address is None:
        yield None
        return
    try:
        from distributed import Client, KilledWorker
        from distributed.comm import get_address_host_port
    except ImportError:
        raise InputError("--scheduler needs Dask. Install it with: pip install 'pinnpoint[cluster]'") from None
    try:
        get_address_host_port(address)
    except ValueError as error:
        raise InputError(f"--scheduler takes an address such as tcp://node1:8786: {error}.") from None
    try:
        client = Client(address, timeout=PATIENCE, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at '{address}': {error}") from None
    with client:
        try:
            yield client.get_executor(pure=False)
        except (CancelledError, KilledWorker, ImportError, OSError) as error:
            raise InputError(
                f"The cluster could not finish the fits: {type(error).__name__}: {error}\n"
                "Its scheduler and workers need the same pinnpoint as this machine. With --out, a rerun resumes."
            ) from None
