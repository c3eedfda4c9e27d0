"""Measures the best rates that the peers' libraries reach on this machine (`measure`)."""

import functools
from collections.abc import Callable

import torch
from onnx import TensorProto, helper, numpy_helper

from onnx_engine import open_network
from peer import Engine, Json, Operations, serve, timed, wait_until_idle

# Rows, depth and columns: a layer of SAM's encoder, and a cube.
SHAPES = [(4096, 384, 1536), (2048, 2048, 2048)]
# Far more than any cache holds.
STREAMED_BYTES = 1 << 30
RUNS = 3

# A call, and the operations that it does or the bytes that it reads.
Trial = tuple[Callable[[], object], int]


def onnx_matmul(left: torch.Tensor, right: torch.Tensor) -> Callable[[], object]:
    """`right` is a constant, which ONNX Runtime packs ahead of time."""
    operator, left_type, product_type = (
        ("MatMul", TensorProto.FLOAT, TensorProto.FLOAT)
        if left.is_floating_point()
        else ("MatMulInteger", TensorProto.UINT8, TensorProto.INT32)
    )
    graph = helper.make_graph(
        [helper.make_node(operator, ["left", "right"], ["product"])],
        operator,
        [helper.make_tensor_value_info("left", left_type, left.shape)],
        [helper.make_tensor_value_info("product", product_type, None)],
        [numpy_helper.from_array(right.numpy(), "right")],
    )
    model = helper.make_model_gen_version(graph, opset_imports=[helper.make_opsetid("", 20)])
    return functools.partial(open_network(model.SerializeToString()), left)


def matmul_trials(dtype: torch.dtype, rows: int, depth: int, columns: int) -> list[Trial]:
    left = torch.randint(100, (rows, depth), dtype=dtype)
    right = torch.randint(100, (depth, columns), dtype=dtype)
    if dtype.is_floating_point:
        product = torch.empty(rows, columns)
        calls = [
            lambda: torch.mm(left, right, out=product),
            lambda: left.numpy() @ right.numpy(),
            onnx_matmul(left, right),
        ]
    else:
        calls = [onnx_matmul(left.to(torch.uint8), right)]
        # Without VNNI this falls back to plain loops, which would take minutes.
        if torch.cpu._is_vnni_supported():
            product = torch.empty(rows, columns, dtype=torch.int32)
            calls.append(lambda: torch._int_mm(left, right, out=product))
    return [(call, 2 * rows * depth * columns) for call in calls]


def memory_trials() -> list[Trial]:
    vector = torch.ones(4096)
    matrix = torch.ones(STREAMED_BYTES // vector.nbytes, len(vector))
    calls = [matrix.sum, lambda: matrix @ vector, lambda: matrix.numpy() @ vector.numpy()]
    return [(call, STREAMED_BYTES) for call in calls]


def best_billions_per_sec(trials: list[Trial]) -> float:
    rates = []
    for call, amount in trials:
        wait_until_idle()  # The last library's threads may still spin.
        rates += [amount / timed(call)[1] / 1e6 for _ in range(RUNS)]
    return max(rates)


def set_up(_: Engine) -> Operations:
    trials = {
        name: [trial for shape in SHAPES for trial in matmul_trials(dtype, *shape)]
        for name, dtype in [("f32_gflop_per_sec", torch.float32), ("int8_gop_per_sec", torch.int8)]
    }
    trials["memory_gb_per_sec"] = memory_trials()

    def measure() -> Json:
        return {name: best_billions_per_sec(group) for name, group in trials.items()}

    return {"measure": measure}


if __name__ == "__main__":
    serve(__doc__, set_up, engines=["pytorch"])
