"""NumPy's matmul, which is OpenBLAS in the wheels for Linux."""

import numpy as np
from threadpoolctl import threadpool_info

from compare.peers.op_timing import Call, main


def about() -> str:
    libraries = [
        f"{pool['internal_api']} {pool['version']}, {pool.get('architecture')} kernels, {pool['num_threads']} threads"
        for pool in threadpool_info()
        if pool["user_api"] == "blas"
    ]
    return f"numpy {np.__version__}: {'; '.join(libraries) or 'the BLAS of the system'}"


def matmul(m: int, n: int, k: int) -> Call:
    random = np.random.default_rng(0)
    a, b = random.standard_normal((m, k), np.float32), random.standard_normal((k, n), np.float32)
    out = np.empty((m, n), np.float32)
    return lambda: np.matmul(a, b, out=out)


if __name__ == "__main__":
    main(about, {"matmul": matmul})
