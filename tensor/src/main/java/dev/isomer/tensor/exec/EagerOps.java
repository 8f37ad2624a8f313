package dev.isomer.tensor.exec;

import static dev.isomer.tensor.memory.View.invalid;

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
import dev.isomer.tensor.sizes.Shapes;
import dev.isomer.tensor.sizes.Size;
import java.lang.foreign.Arena;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Lowers each op for the tensors at hand, and runs its kernels at once. */
final class EagerOps extends OpLibrary implements Site {
    private final Session session;

    /** Where results go: into one tensor, into an arena, or with neither to memory that the collector frees. */
    private final @Nullable View output;

    private final @Nullable Arena arena;
    private final ScratchBuffers scratch = new ScratchBuffers();

    EagerOps(Session session, @Nullable View output, @Nullable Arena arena) {
        this.session = session;
        this.output = output;
        this.arena = arena;
    }

    /** Lets {@code work} submit calls. Its temporaries last only until it returns. */
    static void withScratch(Session session, Consumer<Site> work) {
        EagerOps site = new EagerOps(session, null, null);
        work.accept(site);
        site.scratch.release();
    }

    @Override
    public List<View> apply(TensorOp op, List<? extends Tensor> operands) {
        List<View> inputs = new ArrayList<>();
        List<TensorType> types = new ArrayList<>();
        for (Tensor operand : operands) {
            inputs.add(View.of(operand));
            types.add(inputs.getLast().signature());
        }
        types = op.results(types);
        types.forEach(type -> Shapes.checked(type.shape()));
        if (output != null) {
            if (!types.equals(List.of(output.signature()))) {
                throw invalid("the result is "
                        + types.stream().map(TensorType::toString).collect(Collectors.joining(" and "))
                        + ", but the output is " + output);
            }
            // The kernel may see only a stand-in for the output, or not run at all. Every op names its output y.
            Staging.requireWritable(output, "y", Map.of());
        }
        // Threads may share these ops, so each call has a site of its own.
        EagerOps site = new EagerOps(session, output, arena);
        List<View> results = new ArrayList<>(op.lower(site, inputs, types));
        results.replaceAll(result -> site.delivered(result, inputs) ? result : Elementwise.copy(site, result));
        site.scratch.release();
        return output == null ? results : List.of(output);
    }

    /** Returns whether a result is a new row-major tensor where the caller wants it. */
    private boolean delivered(View result, List<View> inputs) {
        if (output != null) {
            return result.buffer().equals(output.buffer())
                    && result.offset().equals(output.offset())
                    && Arrays.equals(result.steps(), output.steps());
        }
        return result.dense()
                && !scratch.holds(result)
                && inputs.stream().noneMatch(input -> input.buffer().equals(result.buffer()))
                && (arena == null || result.buffer().segment().scope().equals(arena.scope()));
    }

    @Override
    public View result(TensorType type, boolean anyStrides) {
        if (output != null && type.equals(output.signature()) && (anyStrides || output.dense())) {
            return output;
        }
        return arena == null ? Views.scratch(type) : Views.zeros(arena, type);
    }

    @Override
    public View temporary(TensorType type) {
        return scratch.take(type);
    }

    @Override
    protected Ops steps() {
        return session;
    }

    @Override
    public Site intermediates() {
        return output == null && arena == null ? this : new EagerOps(session, null, null);
    }

    @Override
    public View submit(KernelCall call) {
        // A call that writes only a part of the output must not read the rest, which another call writes.
        if (output != null
                && (!call.result().buffer().equals(output.buffer())
                        || call.result().size() < output.size())) {
            Map<String, View> reads = new HashMap<>(call.operands());
            call.spec().outputs().forEach(reads::remove);
            Staging.requireWritable(output, "y", reads);
        }
        // Inside a definition, a view of a constant may have symbolic sizes. The program is specialised on them.
        Map<String, Size> sizes = new HashMap<>(call.sizes());
        sizes.replaceAll((_, size) -> Size.constant(size.value()));
        session.run(sizes.isEmpty() ? call : call.with(sizes).fixedAt(Map.of(), UnaryOperator.identity()));
        return call.result();
    }

    @Override
    public View copy(View x) {
        return Elementwise.copy(intermediates(), x);
    }
}
