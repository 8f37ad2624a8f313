package dev.isomer.tensor.exec;

import dev.isomer.compiler.ElementType;
import dev.isomer.tensor.Hints;
import dev.isomer.tensor.kernel.KernelCall;
import dev.isomer.tensor.kernel.KernelSpec;
import dev.isomer.tensor.memory.TensorBuffer;
import dev.isomer.tensor.memory.View;
import dev.isomer.tensor.passes.HostStep;
import dev.isomer.tensor.passes.KernelGraph;
import dev.isomer.tensor.passes.KernelNode;
import dev.isomer.tensor.sizes.Size;
import java.lang.foreign.MemorySegment;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.Collection;
import java.util.Deque;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.Stream;

/**
 * What can be worked out of a plan before a run's sizes are known. Its distinct sizes, layouts and kernel calls are numbered, so that a
 * run evaluates and checks each once, however many layers repeat it.
 */
final class GraphIndex {
    /** The numbers of a view's extents and strides among the sizes. */
    record Geometry(ElementType type, List<Integer> shape, List<Integer> strides) {}

    /** A view, by the numbers of its buffer, of its offset among the sizes, and of its geometry. */
    record Use(int buffer, int offset, int geometry) {}

    /** All of a kernel call but where its operands lie. They are in order of name. */
    record CallShape(
            KernelSpec spec,
            Map<String, Number> params,
            Map<String, Size> sizes,
            Optional<Hints.Hint> hint,
            List<String> operands,
            List<Integer> geometries) {}

    /**
     * A node.
     *
     * @param call the number of its {@link CallShape}, or −1 if it is no kernel
     * @param checks whether its spec checks the elements of an operand
     * @param nested whether it is inside a conditional or a loop
     */
    record Entry(
            KernelNode node,
            int call,
            List<Use> operands,
            List<Use> reads,
            List<Use> writes,
            boolean checks,
            boolean nested) {}

    /** The numbers of the sizes that a {@link CallShape} has and that differ from run to run. */
    @SuppressWarnings("ArrayRecordComponent") // Never changed or compared.
    record Varying(int[] extents, int[] strides) {}

    /** A buffer of the workspace, which is needed from one node to another. An input is needed from node −1. */
    record LiveRange(int buffer, MemoryPlan.Writer writer, int first, int last) {}

    /** Gives each distinct value a number, from 0. */
    private static final class Numbering<T> {
        final List<T> values = new ArrayList<>();
        private final Map<T, Integer> numbers = new HashMap<>();

        int of(T value) {
            return numbers.computeIfAbsent(value, _ -> {
                values.add(value);
                return values.size() - 1;
            });
        }
    }

    private final KernelGraph graph;
    private final Numbering<Size> sizes = new Numbering<>();
    private final Numbering<Geometry> geometries = new Numbering<>();
    private final Numbering<TensorBuffer> buffers = new Numbering<>();
    private final Numbering<CallShape> calls = new Numbering<>();
    private final Map<View, Use> uses = new HashMap<>();
    private final List<Varying> varying = new ArrayList<>();
    private final List<Entry> entries = new ArrayList<>();
    private final List<LiveRange> ranges = new ArrayList<>();

    /** By buffer: the number of its size, and its memory if it is a constant. */
    private final int[] bytes;

    private final MemorySegment[] constants;
    private final boolean[] fixed;

    GraphIndex(KernelGraph graph) {
        this.graph = graph;
        Stream.of(graph.inputs(), graph.states(), graph.outputs()).forEach(views -> uses(views.values()));
        Deque<Integer> open = new ArrayDeque<>();
        Map<Integer, Integer> loops = new LinkedHashMap<>();
        for (KernelNode node : graph.nodes()) {
            if (node.step() == HostStep.Marker.IF || node.step() instanceof HostStep.BeginLoop) {
                open.push(entries.size());
            } else if (node.step() == HostStep.Marker.END) {
                int begin = open.pop();
                if (entries.get(begin).node().step() instanceof HostStep.BeginLoop) {
                    loops.put(begin, entries.size());
                }
            }
            entries.add(entry(node, !open.isEmpty()));
        }
        bytes = buffers.values.stream()
                .mapToInt(buffer -> sizes.of(buffer.bytes()))
                .toArray();
        constants = new MemorySegment[bytes.length];
        fixed = new boolean[bytes.length];
        for (int i = 0; i < bytes.length; i++) {
            fixed[i] = buffer(i).origin() == TensorBuffer.Origin.FIXED;
            constants[i] = fixed[i] ? buffer(i).segment() : MemorySegment.NULL;
        }
        findRanges(loops);
    }

    private Entry entry(KernelNode node, boolean nested) {
        KernelCall call = node.call();
        if (call == null) {
            return new Entry(node, -1, List.of(), uses(node.reads()), uses(node.writes()), false, nested);
        }
        var _ = use(call.result());
        Map<String, View> sorted = new TreeMap<>(call.operands());
        List<Use> operands = uses(sorted.values());
        CallShape shape = new CallShape(
                call.spec(),
                call.params(),
                call.sizes(),
                node.hint(),
                List.copyOf(sorted.keySet()),
                operands.stream().map(Use::geometry).toList());
        if (calls.of(shape) == varying.size()) {
            Stream<Size> extents = sorted.values().stream().flatMap(view -> Stream.of(view.extents()));
            varying.add(new Varying(
                    symbolic(Stream.concat(extents, call.sizes().values().stream())),
                    symbolic(sorted.values().stream().flatMap(view -> Stream.of(view.steps())))));
        }
        boolean checks = !call.spec().checked().isEmpty();
        return new Entry(node, calls.of(shape), operands, uses(node.reads()), uses(node.writes()), checks, nested);
    }

    private int[] symbolic(Stream<Size> all) {
        return all.filter(Size::hasSymbols).mapToInt(sizes::of).distinct().toArray();
    }

    private List<Use> uses(Collection<View> views) {
        return views.stream().map(this::use).toList();
    }

    /** Returns the numbers of one of the graph's views. */
    Use use(View view) {
        return uses.computeIfAbsent(
                view,
                _ -> new Use(
                        buffers.of(view.buffer()),
                        sizes.of(view.offset()),
                        geometries.of(new Geometry(view.type(), numbers(view.extents()), numbers(view.steps())))));
    }

    private List<Integer> numbers(Size[] row) {
        return Arrays.stream(row).map(sizes::of).toList();
    }

    /** @param loops the last node of each loop by its first, inner loops before outer ones */
    private void findRanges(Map<Integer, Integer> loops) {
        int[] last = new int[bytes.length];
        Arrays.fill(last, -1);
        for (int i = 0; i < entries.size(); i++) {
            for (List<Use> side : List.of(entries.get(i).reads(), entries.get(i).writes())) {
                for (Use use : side) {
                    last[use.buffer()] = i;
                }
            }
        }
        uses(graph.outputs().values()).forEach(output -> last[output.buffer()] = entries.size());
        BitSet seen = new BitSet();
        for (int i = -1; i < entries.size(); i++) {
            List<Use> written =
                    i < 0 ? uses(graph.inputs().values()) : entries.get(i).writes();
            for (int position = 0; position < written.size(); position++) {
                int buffer = written.get(position).buffer();
                if (!buffer(buffer).inWorkspace() || seen.get(buffer)) {
                    continue;
                }
                seen.set(buffer);
                // What a loop reads from outside must last for all its trips.
                for (Map.Entry<Integer, Integer> loop : loops.entrySet()) {
                    if (i <= loop.getKey() && last[buffer] >= loop.getKey()) {
                        last[buffer] = Math.max(last[buffer], loop.getValue());
                    }
                }
                String node = i < 0 ? null : entries.get(i).node().name();
                ranges.add(new LiveRange(buffer, new MemoryPlan.Writer(node, position), i, last[buffer]));
            }
        }
    }

    KernelGraph graph() {
        return graph;
    }

    List<Size> sizes() {
        return sizes.values;
    }

    List<Geometry> geometries() {
        return geometries.values;
    }

    List<CallShape> calls() {
        return calls.values;
    }

    Varying varying(int call) {
        return varying.get(call);
    }

    List<Entry> entries() {
        return entries;
    }

    /** Returns them in the order in which they begin. */
    List<LiveRange> ranges() {
        return ranges;
    }

    TensorBuffer buffer(int number) {
        return buffers.values.get(number);
    }

    boolean isConstant(int buffer) {
        return fixed[buffer];
    }

    /** Returns the number, among the sizes, of a buffer's bytes. */
    int bytes(int buffer) {
        return bytes[buffer];
    }

    /** Returns a new array of every buffer's memory, in which only the constants have any. */
    MemorySegment[] constants() {
        return constants.clone();
    }
}
