"""PyTorch's matmul, which is MKL on x86, its fused CPU attention, and its oneDNN convolution."""

import re

import torch
from torch.utils.mkldnn import to_mkldnn

from compare.peers.op_timing import Call, main


def about() -> str:
    mkl = re.search(r"Math Kernel Library Version (\S+)", torch.__config__.show())
    blas = f"MKL {mkl[1]}" if mkl else "no MKL"
    instructions = torch.backends.cpu.get_cpu_capability()
    return f"torch {torch.__version__}: {blas}, {instructions}, {torch.get_num_threads()} threads"


def matmul(m: int, n: int, k: int) -> Call:
    a, b, out = torch.randn(m, k), torch.randn(k, n), torch.empty(m, n)
    return lambda: torch.mm(a, b, out=out)


def attention(batch: int, heads: int, kv_heads: int, queries: int, keys: int, dim: int) -> Call:
    q = torch.randn(batch, heads, queries, dim)
    k, v = torch.randn(batch, kv_heads, keys, dim), torch.randn(batch, kv_heads, keys, dim)
    return lambda: torch.nn.functional.scaled_dot_product_attention(q, k, v, enable_gqa=kv_heads != heads)


def conv2d(batch: int, channels: int, height: int, width: int, out: int, kernel: int, stride: int, pad: int) -> Call:
    # In oneDNN's own layouts, with the weights reordered once: PyTorch's fastest way on a CPU.
    layer = to_mkldnn(torch.nn.Conv2d(channels, out, kernel, stride, pad, bias=False).eval())
    x = torch.randn(batch, channels, height, width).to_mkldnn()
    return lambda: layer(x)


if __name__ == "__main__":
    torch.manual_seed(0)
    with torch.inference_mode():
        main(about, {"matmul": matmul, "attention": attention, "conv2d": conv2d})
