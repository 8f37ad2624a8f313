package dev.isomer.bench.planner;

import dev.isomer.tensor.Ops;
import dev.isomer.tensor.Tensor;
import dev.isomer.tensor.ir.TensorOp;
import dev.isomer.tensor.kernel.KernelCall;
import dev.isomer.tensor.kernel.Site;
import dev.isomer.tensor.memory.TensorType;
import dev.isomer.tensor.memory.View;
import dev.isomer.tensor.memory.Views;
import dev.isomer.tensor.ops.Elementwise;
import dev.isomer.tensor.ops.OpLibrary;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.function.UnaryOperator;

/** Lowers an op as in the middle of a graph, runs nothing, and finds the kernel that does its products. */
final class MainKernel extends OpLibrary implements Site {
    private final List<KernelCall> calls = new ArrayList<>();

    private MainKernel() {}

    /** Returns the first call that has dimensions for hints. */
    static KernelCall of(Function<Ops, Tensor> op) {
        MainKernel site = new MainKernel();
        var _ = op.apply(site);
        return site.calls.stream()
                .filter(call -> !call.spec().dimensions().isEmpty())
                .findFirst()
                .orElseThrow();
    }

    @Override
    public List<View> apply(TensorOp op, List<? extends Tensor> operands) {
        List<View> inputs = operands.stream().map(View::of).toList();
        return op.lower(
                this, inputs, op.results(inputs.stream().map(View::signature).toList()));
    }

    @Override
    public View result(TensorType type, boolean anyStrides) {
        return Views.scratch(type);
    }

    @Override
    public Site intermediates() {
        return this;
    }

    @Override
    public View submit(KernelCall call) {
        calls.add(call.fixedAt(Map.of(), UnaryOperator.identity()));
        return call.result();
    }

    @Override
    public View copy(View x) {
        return Elementwise.copy(this, x);
    }

    @Override
    public boolean deliversResult() {
        return false;
    }
}
