package dev.isomer.tensor.exec;

import dev.isomer.compiler.launch.Operand;
import dev.isomer.tensor.kernel.KernelCall;
import dev.isomer.tensor.memory.TensorBuffer;
import dev.isomer.tensor.memory.View;
import dev.isomer.tensor.passes.HostStep;
import dev.isomer.tensor.passes.KernelGraph;
import dev.isomer.tensor.passes.KernelNode;
import dev.isomer.tensor.sizes.Shapes;
import dev.isomer.tensor.sizes.Size;
import java.lang.foreign.MemorySegment;
import java.util.BitSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** A plan at one run's sizes. It holds numbers by the plan's {@link GraphIndex}, and makes views and nodes only on demand. */
final class SizedGraph {
    private final GraphIndex index;
    private final Map<String, Long> symbols;
    private final long[] sizes;

    /** By geometry, with no memory. */
    private final Operand[] layouts;

    /** By buffer. */
    private final MemorySegment[] memory;

    private final @Nullable TensorBuffer[] buffers;

    /** The nodes that do not run at these sizes, and the buffers that only they write. */
    private final BitSet idleNodes = new BitSet();

    private final BitSet idleBuffers = new BitSet();

    /** @param states the dense tensor of each state, or none if nothing is to run */
    SizedGraph(GraphIndex index, Map<String, Long> symbols, Map<String, View> states) {
        this.index = index;
        this.symbols = symbols;
        sizes = new long[index.sizes().size()];
        for (int i = 0; i < sizes.length; i++) {
            sizes[i] = index.sizes().get(i).at(symbols);
        }
        layouts = new Operand[index.geometries().size()];
        boolean anyEmpty = false;
        for (int i = 0; i < layouts.length; i++) {
            GraphIndex.Geometry geometry = index.geometries().get(i);
            layouts[i] = new Operand(
                    MemorySegment.NULL, geometry.type(), values(geometry.shape()), values(geometry.strides()));
            anyEmpty |= layouts[i].span() == 0;
        }
        memory = index.constants();
        buffers = new TensorBuffer[memory.length];
        for (Map.Entry<String, View> state : states.entrySet()) {
            View declared = Objects.requireNonNull(index.graph().states().get(state.getKey()));
            memory[index.use(declared).buffer()] = state.getValue().segment();
        }
        for (View output : index.graph().outputs().values()) {
            Shapes.checked(Shapes.of(layout(index.use(output)).shape()));
        }
        if (anyEmpty) {
            prune();
        }
    }

    private long[] values(List<Integer> numbers) {
        long[] values = new long[numbers.size()];
        for (int d = 0; d < values.length; d++) {
            values[d] = sizes[numbers.get(d)];
        }
        return values;
    }

    /** Drops the nodes that write no element, and those that only such nodes need. */
    private void prune() {
        BitSet needed = new BitSet();
        index.graph()
                .outputs()
                .values()
                .forEach(view -> needed.set(index.use(view).buffer()));
        idleNodes.set(0, count());
        idleBuffers.set(0, memory.length);
        index.graph()
                .inputs()
                .values()
                .forEach(view -> idleBuffers.clear(index.use(view).buffer()));
        // A loop's earlier nodes read what its later ones write, so one sweep may not find all.
        for (boolean again = true; again; ) {
            again = false;
            for (int i = idleNodes.previousSetBit(count()); i >= 0; i = idleNodes.previousSetBit(i - 1)) {
                GraphIndex.Entry entry = entry(i);
                if (isNeeded(entry, needed)) {
                    idleNodes.clear(i);
                    entry.reads().forEach(use -> needed.set(use.buffer()));
                    entry.writes().forEach(use -> idleBuffers.clear(use.buffer()));
                    again |= entry.nested();
                }
            }
        }
    }

    private boolean isNeeded(GraphIndex.Entry entry, BitSet buffersRead) {
        for (GraphIndex.Use use : entry.writes()) {
            if (layout(use).span() > 0
                    && (buffersRead.get(use.buffer()) || entry.node().writesState())) {
                return true;
            }
        }
        return entry.call() < 0 && !(entry.node().step() instanceof HostStep.RunJava);
    }

    GraphIndex index() {
        return index;
    }

    /** Returns the number of nodes, with those that do not run. */
    int count() {
        return index.entries().size();
    }

    GraphIndex.Entry entry(int node) {
        return index.entries().get(node);
    }

    boolean runs(int node) {
        return !idleNodes.get(node);
    }

    /** Returns the value of one of {@link GraphIndex#sizes}. */
    long size(int number) {
        return sizes[number];
    }

    long value(Size size) {
        return size.at(symbols);
    }

    /** Returns the bytes that a buffer needs: none, if nothing writes it. */
    long bytes(int buffer) {
        return idleBuffers.get(buffer) ? 0 : sizes[index.bytes(buffer)];
    }

    /** Gives every tensor of the workspace its memory. This comes before any view is made. */
    void place(MemoryPlan plan, MemorySegment workspace) {
        List<GraphIndex.LiveRange> ranges = index.ranges();
        for (int i = 0; i < ranges.size(); i++) {
            int buffer = ranges.get(i).buffer();
            memory[buffer] = workspace.asSlice(plan.offset(i), bytes(buffer));
        }
    }

    /** Returns a view's type, shape and strides. */
    Operand layout(GraphIndex.Use use) {
        return layouts[use.geometry()];
    }

    /** Returns the address of the first element of a view that has any. */
    long address(GraphIndex.Use use) {
        return memory[use.buffer()].address() + sizes[use.offset()];
    }

    /** Returns whether a node's operands start where they do at other sizes of the same plan. */
    boolean placedAlike(SizedGraph other, int node) {
        for (GraphIndex.Use use : entry(node).operands()) {
            if (sizes[use.offset()] != other.sizes[use.offset()]
                    || (!index.isConstant(use.buffer()) && address(use) != other.address(use))) {
                return false;
            }
        }
        return true;
    }

    /** Returns memory that starts at a view's first element. */
    MemorySegment segment(GraphIndex.Use use) {
        long offset = sizes[use.offset()];
        return offset == 0 || layout(use).span() == 0 ? memory[use.buffer()] : memory[use.buffer()].asSlice(offset);
    }

    /** Returns one of the plan's views at these sizes. */
    View view(View symbolic) {
        GraphIndex.Use use = index.use(symbolic);
        TensorBuffer buffer = buffers[use.buffer()];
        if (buffer == null) {
            buffer = new TensorBuffer(
                    Size.constant(memory[use.buffer()].byteSize()),
                    symbolic.buffer().origin());
            buffer.assign(memory[use.buffer()]);
            buffers[use.buffer()] = buffer;
        }
        Operand layout = layout(use);
        return new View(
                buffer,
                Size.constant(sizes[use.offset()]),
                layout.type(),
                Shapes.of(layout.shape()),
                Shapes.of(layout.strides()));
    }

    Map<String, View> views(Map<String, View> symbolic) {
        return KernelGraph.mapped(symbolic, this::view);
    }

    /** Returns a node at these sizes. */
    KernelNode node(int number) {
        return entry(number).node().fixedAt(symbols, this::view);
    }

    /** Returns the call of a node that is a kernel, at these sizes. */
    KernelCall call(int node) {
        return Objects.requireNonNull(entry(node).node().call()).fixedAt(symbols, this::view);
    }

    /** Returns the nodes that run, at these sizes. */
    KernelGraph kernels() {
        KernelGraph plan = index.graph();
        List<KernelNode> nodes = IntStream.range(0, count())
                .filter(this::runs)
                .mapToObj(this::node)
                .toList();
        return new KernelGraph(views(plan.inputs()), views(plan.states()), nodes, views(plan.outputs()));
    }
}
