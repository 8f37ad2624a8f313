package dev.isomer.tensor.engine;

import dev.isomer.compiler.launch.CompiledKernel;
import dev.isomer.compiler.launch.Operand;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.runtime.TraceEvent;
import dev.isomer.runtime.TraceSink;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Runs a kernel on any tensors, through traced copies of those that its code cannot use where they are. */
public final class Staging implements AutoCloseable {
    /** Memory that this thread may use is memory that any worker may. It is never started. */
    private static final Thread STRANGER = new Thread(() -> {}, "isomer-stranger");

    /** Closing a shared arena stops every thread for a moment, so smaller copies are left to the collector. */
    private static final long FREED_FROM = 4L << 20;

    private final CompiledKernel kernel;
    private final TraceSink sink;
    private @Nullable Arena large;

    private Staging(CompiledKernel kernel, TraceSink sink) {
        this.kernel = kernel;
        this.sink = sink;
    }

    static void run(
            Session session, CompiledKernel kernel, Map<String, View> tensors, Map<String, ? extends Number> params) {
        with(session, kernel, tensors, staged -> {
            List<Operand> operands = new ArrayList<>();
            for (View view : staged) {
                operands.add(view.operand());
            }
            session.run(kernel.bind(operands, params));
        });
    }

    /** Hands {@code work} the kernel's operands, in order and in memory that it can use, and copies the outputs back. */
    public static void with(
            Session session, CompiledKernel kernel, Map<String, View> tensors, Consumer<List<View>> work) {
        List<String> names = kernel.operandNames();
        int inputs = kernel.algorithm().inputs().size();
        for (String output : names.subList(inputs, names.size())) {
            requireWritable(Objects.requireNonNull(tensors.get(output)), output, tensors);
        }
        try (Staging staging = new Staging(kernel, session.sink())) {
            List<View> staged = new ArrayList<>();
            for (String name : names) {
                staged.add(staging.usable(staged.size(), Objects.requireNonNull(tensors.get(name))));
            }
            work.accept(staged);
            for (int i = inputs; i < names.size(); i++) {
                View original = Objects.requireNonNull(tensors.get(names.get(i)));
                if (!staged.get(i).equals(original)) {
                    Contents.copy(staged.get(i), original);
                }
            }
        }
    }

    /**
     * Refuses an output that is read-only, or that overlaps itself or any operand but the one called {@code name}. The
     * launch check may see only copies, and whether a call is refused must not depend on where its memory lies.
     */
    public static void requireWritable(View output, String name, Map<String, View> operands) {
        MemorySegment memory = output.segment();
        if (memory.isReadOnly()) {
            throw View.invalid("the output " + name + ", " + output + ", is read-only");
        } else if (Operand.overlapsItself(output.shape(), output.strides())) {
            throw View.invalid("the strides " + Arrays.toString(output.strides()) + " make elements of the output "
                    + name + ", " + output + ", overlap");
        }
        for (Map.Entry<String, View> other : operands.entrySet()) {
            MemorySegment theirs = other.getValue().segment();
            boolean empty = memory.byteSize() == 0 || theirs.byteSize() == 0;
            if (!theirs.scope().isAlive()) {
                // Its address may since have gone to the output, which would pass for an overlap.
                throw new IsomerException(
                        Reason.CLOSED,
                        "the memory of the operand " + other.getKey() + ", " + other.getValue() + ", has been closed");
            } else if (!other.getKey().equals(name)
                    && !empty
                    && memory.scope().isAlive()
                    && memory.asOverlappingSlice(theirs).isPresent()) {
                throw View.invalid("the output " + name + ", " + output + ", overlaps the operand " + other.getKey()
                        + " in memory: kernels do not work in place");
            }
        }
    }

    /** Returns the operand, or a copy that the kernel can use. */
    private View usable(int position, View view) {
        String obstacle = obstacle(position, view);
        if (obstacle == null) {
            return view;
        }
        long start = System.nanoTime();
        View copy = copy(position, view);
        report(sink, kernel.operandNames().get(position), copy, obstacle, start);
        return copy;
    }

    /** Tells a sink of a copy that began at {@code start}. */
    public static void report(TraceSink sink, String operand, View copy, String reason, long start) {
        if (sink.enabled()) {
            long nanos = System.nanoTime() - start;
            sink.accept(new TraceEvent.Copy(
                    operand, copy.segment().byteSize(), reason, start, nanos, TraceEvent.currentWorker()));
        }
    }

    /** Returns why a kernel's workers cannot use this memory, or null if they can. */
    public static @Nullable String obstacle(MemorySegment memory) {
        if (!memory.isNative()) {
            return "it is on the Java heap";
        } else if (memory.isMapped()) {
            return "it is a mapped file, which would crash compiled code if it shrank";
        }
        return memory.isAccessibleBy(STRANGER) ? null : "its arena is confined to one thread";
    }

    private @Nullable String obstacle(int position, View view) {
        String unreachable = obstacle(view.segment());
        if (unreachable != null) {
            return unreachable;
        }
        boolean mended = !kernel.accepts(position, view.shape(), view.strides()) && takesDense(position, view);
        return mended ? "the kernel was declared for a dense array" : null;
    }

    private boolean takesDense(int position, View view) {
        return kernel.accepts(position, view.shape(), Views.denseStrides(view.shape()));
    }

    /** An output is copied in as well, since a scatter leaves most of it as it was. */
    private View copy(int position, View view) {
        long span = view.segment().byteSize();
        long denseBytes = view.size() * view.type().bytes();
        boolean keepsStrides = !takesDense(position, view)
                || (span <= denseBytes && kernel.accepts(position, view.shape(), view.strides()));
        if (!keepsStrides) {
            View copy = Views.dense(allocate(denseBytes), view.type(), view.shape());
            Contents.copy(view, copy);
            return copy;
        }
        View copy = new View(allocate(span), 0, view.type(), view.shape(), view.strides());
        long[] whole = {span / view.type().bytes()};
        Contents.copy(view.restrided(whole, new long[] {1}), copy.restrided(whole, new long[] {1}));
        return copy;
    }

    @SuppressWarnings("MustBeClosedChecker") // close() closes the arena.
    private Place allocate(long bytes) {
        if (bytes < FREED_FROM) {
            return new Place(Views.allocate(bytes));
        }
        large = large == null ? Arena.ofShared() : large;
        return new Place(Views.allocate(large, bytes));
    }

    @Override
    public void close() {
        if (large != null) {
            large.close();
        }
    }
}
