package dev.isomer.tensor.exec;

import dev.isomer.compiler.call.CompiledKernel;
import dev.isomer.compiler.call.Launch;
import dev.isomer.compiler.launch.Backing;
import dev.isomer.compiler.launch.Executable;
import dev.isomer.compiler.launch.InPlace;
import dev.isomer.compiler.launch.Operand;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.runtime.TraceSink;
import dev.isomer.tensor.memory.Contents;
import dev.isomer.tensor.memory.TensorBuffer;
import dev.isomer.tensor.memory.View;
import dev.isomer.tensor.memory.Views;
import dev.isomer.tensor.sizes.Shapes;
import dev.isomer.tensor.sizes.Size;
import java.lang.foreign.Arena;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Consumer;
import java.util.function.IntFunction;
import org.jspecify.annotations.Nullable;

/** Runs a kernel on any tensors, through traced copies of those that its code cannot use where they are. */
public final class Staging implements AutoCloseable {
    /** Closing a shared arena stops every thread for a moment, so smaller copies are left to the collector. */
    private static final long FREED_FROM = 4L << 20;

    private final CompiledKernel kernel;
    private final TraceSink sink;
    private final int inputs;
    private final List<View> given = new ArrayList<>();

    /** Each operand as it was given, or its copy. */
    private final List<View> staged;

    private @Nullable Arena large;

    private Staging(CompiledKernel kernel, TraceSink sink, Map<String, View> tensors) {
        this.kernel = kernel;
        this.sink = sink;
        this.inputs = kernel.algorithm().inputs().size();
        for (String name : kernel.operandNames()) {
            given.add(Objects.requireNonNull(tensors.get(name)));
        }
        this.staged = new ArrayList<>(given);
    }

    /** Runs a kernel, and returns the code that ran. */
    static Executable run(
            Session session, CompiledKernel kernel, Map<String, View> tensors, Map<String, ? extends Number> params) {
        try (Staging staging = new Staging(kernel, session.sink(), tensors)) {
            staging.checkOutputs();
            staging.copyWhere(staging::misfit);
            staging.copyWhere(staging::possibleAlias);
            Launch launch = staging.bind(params);
            // With copies, a call may get other code, which has obstacles of its own.
            while (staging.copyObstacles(launch, session.workers())) {
                launch = staging.bind(params);
            }
            session.run(launch);
            for (View operand : staging.given) {
                MemoryPool.Slab file = session.mapping(operand.buffer().segment());
                if (file != null) {
                    file.requireUnchanged();
                }
            }
            staging.copyBack();
            return launch.executable();
        }
    }

    /**
     * Hands {@code work} the kernel's operands in order, apart, and in memory that any schedule of it can use. Then it
     * copies the outputs back.
     */
    public static void with(
            Session session, CompiledKernel kernel, Map<String, View> tensors, Consumer<List<View>> work) {
        try (Staging staging = new Staging(kernel, session.sink(), tensors)) {
            List<Integer> overwritten = staging.checkOutputs();
            staging.copyWhere(position -> overwritten.contains(position) ? "it is also an output" : null);
            staging.copyWhere(
                    position -> Backing.obstacle(staging.staged.get(position).segment()));
            staging.copyWhere(staging::misfit);
            work.accept(staging.staged);
            staging.copyBack();
        }
    }

    private Launch bind(Map<String, ? extends Number> params) {
        List<Operand> operands = new ArrayList<>();
        for (View view : staged) {
            operands.add(view.operand());
        }
        return kernel.bind(operands, params, sink);
    }

    private boolean copyObstacles(Launch launch, int workers) {
        return copyWhere(position -> launch.obstacle(position, workers));
    }

    private void copyBack() {
        for (int i = inputs; i < given.size(); i++) {
            if (!staged.get(i).equals(given.get(i))) {
                Contents.copy(staged.get(i), given.get(i));
            }
        }
    }

    /**
     * Refuses outputs that cannot be written, and returns the inputs that are updated in place. The launch check may see
     * only copies, and whether a call is refused must not depend on where its memory lies.
     */
    private List<Integer> checkOutputs() {
        List<String> names = kernel.operandNames();
        List<Integer> overwritten = new ArrayList<>(0);
        for (int i = 0; i < given.size(); i++) {
            requireOpen(given.get(i), names.get(i));
        }
        for (int output = inputs; output < given.size(); output++) {
            View view = given.get(output);
            requireWritable(view, names.get(output), Map.of());
            Operand written = view.operand();
            for (int other = 0; other < output; other++) {
                Operand operand = given.get(other).operand();
                if (!written.overlaps(operand)) {
                    continue;
                }
                InPlace verdict = written.coincides(operand) ? kernel.inPlace(output, other) : InPlace.REFUSED;
                if (verdict == InPlace.REFUSED) {
                    throw overlap(view, names.get(output), names.get(other));
                } else if (verdict == InPlace.THROUGH_COPY) {
                    stage(other, "it is updated in place, and another output reads it too");
                } else {
                    overwritten.add(other);
                }
            }
        }
        return overwritten;
    }

    /** Refuses an output that is read-only, or that overlaps itself or any of {@code operands}. */
    public static void requireWritable(View output, String name, Map<String, View> operands) {
        if (output.segment().isReadOnly()) {
            throw View.invalid("the output " + name + ", " + output + ", is read-only");
        } else if (Operand.overlapsItself(output.shape(), output.strides())) {
            throw View.invalid("the strides " + Arrays.toString(output.strides()) + " make elements of the output "
                    + name + ", " + output + ", overlap");
        }
        for (Map.Entry<String, View> other : operands.entrySet()) {
            requireOpen(output, name);
            requireOpen(other.getValue(), other.getKey());
            if (output.operand().overlaps(other.getValue().operand())) {
                throw overlap(output, name, other.getKey());
            }
        }
    }

    /** The address of closed memory may since have gone to another operand, which would pass for an overlap. */
    static void requireOpen(View operand, String name) {
        if (!operand.buffer().segment().scope().isAlive()) {
            throw new IsomerException(
                    Reason.CLOSED, "the memory of the operand " + name + ", " + operand + ", has been closed");
        }
    }

    private static IsomerException overlap(View output, String name, String other) {
        return View.invalid("the output " + name + ", " + output + ", overlaps the operand " + other
                + " in memory. To work in place, an output must be exactly an input that is read only at the index"
                + " being written");
    }

    /** Copies each operand for whose position there is a reason, and returns whether there was any. */
    private boolean copyWhere(IntFunction<@Nullable String> reasons) {
        boolean any = false;
        for (int position = 0; position < staged.size(); position++) {
            String reason = reasons.apply(position);
            if (reason != null) {
                stage(position, reason);
                any = true;
            }
        }
        return any;
    }

    private void stage(int position, String reason) {
        long start = System.nanoTime();
        staged.set(position, copy(position, staged.get(position)));
        Contents.report(
                sink,
                kernel.operandNames().get(position),
                staged.get(position).segment().byteSize(),
                reason,
                start);
    }

    private @Nullable String misfit(int position) {
        View view = staged.get(position);
        boolean mended = !kernel.accepts(position, view.shape(), view.strides()) && takesDense(position, view);
        return mended ? "the kernel was declared for a dense array" : null;
    }

    /** Two mappings of one file share bytes at different addresses, and a segment does not tell which file it maps. */
    private @Nullable String possibleAlias(int position) {
        View output = staged.get(position);
        if (position < inputs || !output.buffer().segment().isMapped()) {
            return null;
        }
        for (View input : staged.subList(0, inputs)) {
            if (input.buffer().segment().isMapped() && !input.operand().overlaps(output.operand())) {
                return "it is a mapped file, and an input may map the same one";
            }
        }
        return null;
    }

    private boolean takesDense(int position, View view) {
        return kernel.accepts(position, view.shape(), Shapes.values(Shapes.denseStrides(view.extents())));
    }

    /** An output is copied in as well, since a scatter leaves most of it as it was. */
    private View copy(int position, View view) {
        long span = view.segment().byteSize();
        long denseBytes = view.size() * view.type().bytes();
        boolean keepsStrides = !takesDense(position, view)
                || (span <= denseBytes && kernel.accepts(position, view.shape(), view.strides()));
        if (!keepsStrides) {
            View copy = Views.dense(allocate(denseBytes), view.signature());
            Contents.copy(view, copy);
            return copy;
        }
        View copy = new View(allocate(span), Size.ZERO, view.type(), view.extents(), view.steps());
        Size[] whole = Shapes.of(span / view.type().bytes());
        Contents.copy(view.restrided(whole, Shapes.of(1)), copy.restrided(whole, Shapes.of(1)));
        return copy;
    }

    @SuppressWarnings("MustBeClosedChecker") // close() closes the arena.
    private TensorBuffer allocate(long bytes) {
        if (bytes < FREED_FROM) {
            return new TensorBuffer(Views.allocate(bytes));
        }
        large = large == null ? Arena.ofShared() : large;
        return new TensorBuffer(Views.allocate(large, bytes));
    }

    @Override
    public void close() {
        if (large != null) {
            large.close();
        }
    }
}
