package dev.isomer.tensor.passes;

import dev.isomer.compiler.Algorithm;
import dev.isomer.compiler.Axis;
import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.Expr;
import dev.isomer.compiler.Stage;
import dev.isomer.compiler.lang.StageArray;
import dev.isomer.compiler.launch.Backend;
import dev.isomer.tensor.kernel.AlgorithmSpec;
import dev.isomer.tensor.kernel.Axes;
import dev.isomer.tensor.kernel.KernelCall;
import dev.isomer.tensor.kernel.KernelSpec;
import dev.isomer.tensor.kernel.Layout;
import dev.isomer.tensor.kernel.PointwiseTerm;
import dev.isomer.tensor.memory.View;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** An op whose result passes through elementwise ops before it is stored. It is their operand 0, and the second of a pair of products their operand 1. */
record Epilogue(KernelSpec base, PointwiseTerm term, List<Layout> others, ElementType type) implements KernelSpec {
    /**
     * Returns {@code call} followed by {@code term}, or null if its kernel cannot index the other operands.
     *
     * @param operands those of the term that {@code call} does not compute
     */
    static @Nullable KernelCall call(KernelCall call, PointwiseTerm term, List<View> operands, View result) {
        View stored = call.operands().get("y");
        if (stored == null
                || !stored.dense()
                || !result.dense()
                || (call.spec() instanceof AlgorithmSpec own && !own.fusible())) {
            return null;
        }
        Map<String, View> named = new HashMap<>(call.operands());
        named.put("y", result.restrided(stored.extents(), stored.steps()));
        List<Layout> layouts = new ArrayList<>();
        for (View operand : operands) {
            View view = operand.broadcastTo(result.extents()).reshaped(stored.extents());
            if (view == null) {
                return null;
            }
            named.put("fused" + layouts.size(), view);
            layouts.add(Layout.of(view));
        }
        return KernelCall.of(new Epilogue(call.spec(), term, layouts, result.type()), named, call.params(), result)
                .with(call.sizes());
    }

    @Override
    public Algorithm algorithm() {
        return after(base.algorithm());
    }

    @Override
    public List<Algorithm> forms() {
        List<Algorithm> forms = new ArrayList<>(base.forms());
        forms.replaceAll(this::after);
        return forms;
    }

    @Override
    public List<Algorithm> forms(Backend target) {
        return base.forms(target).stream().map(this::after).toList();
    }

    @Override
    public List<Algorithm> frugalForms() {
        return base.frugalForms().stream().map(this::after).toList();
    }

    private Algorithm after(Algorithm inner) {
        StageArray y = (StageArray) inner.outputs().getFirst();
        List<Axis> axes = List.copyOf(y.axes());
        List<Expr> values = new ArrayList<>();
        inner.outputs().forEach(output -> values.add(((StageArray) output).value()));
        for (int i = 0; i < others.size(); i++) {
            values.add(others.get(i).input("fused" + i, axes).at(Axes.index(axes)));
        }
        Stage fused = Stage.of("y", axes, term.of(values)).storedAs(type);
        long[] strides = new Layout(type, y.strides()).strideArray();
        return Algorithm.of(inner.name() + "_" + term.name(), strides.length == 0 ? fused : fused.strided(strides));
    }

    @Override
    public Map<String, String> dimensions() {
        return base.dimensions();
    }

    @Override
    public List<String> checked() {
        return base.checked();
    }

    @Override
    public Runnable check(Map<String, View> operands) {
        return base.check(operands);
    }
}
