package dev.isomer.tensor.engine;

import dev.isomer.compiler.launch.CompiledKernel;
import dev.isomer.compiler.launch.Operand;
import dev.isomer.runtime.TraceEvent;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Runs a kernel on any tensors, through traced copies of those that its code cannot use where they are. */
final class Staging {
    /** Memory that this thread may use is memory that any worker may. It is never started. */
    private static final Thread STRANGER = new Thread(() -> {}, "isomer-stranger");

    private Staging() {}

    static void run(
            Session session, CompiledKernel kernel, Map<String, View> tensors, Map<String, ? extends Number> params) {
        List<String> names = kernel.operandNames();
        int inputs = kernel.algorithm().inputs().size();
        List<View> staged = new ArrayList<>();
        List<Operand> operands = new ArrayList<>();
        for (int i = 0; i < names.size(); i++) {
            View view = Objects.requireNonNull(tensors.get(names.get(i)));
            String obstacle = obstacle(kernel, i, view);
            // The launch check would see only the copy of an output, and so miss what is wrong with the original.
            boolean refused = i >= inputs
                    && (view.segment().isReadOnly() || Operand.overlapsItself(view.shape(), view.strides()));
            if (obstacle != null && !refused) {
                long start = System.nanoTime();
                view = copy(kernel, i, view);
                if (session.sink().enabled()) {
                    long nanos = System.nanoTime() - start;
                    session.sink()
                            .accept(new TraceEvent.Copy(
                                    names.get(i),
                                    view.segment().byteSize(),
                                    obstacle,
                                    start,
                                    nanos,
                                    TraceEvent.currentWorker()));
                }
            }
            staged.add(view);
            operands.add(view.operand());
        }
        session.run(kernel.bind(operands, params));
        for (int i = inputs; i < names.size(); i++) {
            View original = Objects.requireNonNull(tensors.get(names.get(i)));
            if (!staged.get(i).equals(original)) {
                Contents.copy(staged.get(i), original);
            }
        }
    }

    private static @Nullable String obstacle(CompiledKernel kernel, int position, View view) {
        MemorySegment memory = view.segment();
        if (!memory.isNative()) {
            return "it is on the Java heap";
        } else if (!memory.isAccessibleBy(STRANGER)) {
            return "its arena is confined to one thread";
        }
        boolean mended = !kernel.accepts(position, view.shape(), view.strides()) && takesDense(kernel, position, view);
        return mended ? "the kernel was declared for a dense array" : null;
    }

    private static boolean takesDense(CompiledKernel kernel, int position, View view) {
        return kernel.accepts(position, view.shape(), Views.denseStrides(view.shape()));
    }

    /** An output is copied in as well, since a scatter leaves most of it as it was. */
    private static View copy(CompiledKernel kernel, int position, View view) {
        long span = view.segment().byteSize();
        boolean keepsStrides = kernel.accepts(position, view.shape(), view.strides())
                && (span <= view.size() * view.type().bytes() || !takesDense(kernel, position, view));
        if (!keepsStrides) {
            return Views.denseCopy(view);
        }
        View copy =
                new View(new Place(Views.allocate(Arena.ofAuto(), span)), 0, view.type(), view.shape(), view.strides());
        long[] whole = {span / view.type().bytes()};
        Contents.copy(view.restrided(whole, new long[] {1}), copy.restrided(whole, new long[] {1}));
        return copy;
    }
}
