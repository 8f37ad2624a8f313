package dev.isomer.tensor.exec;

import dev.isomer.compiler.call.CompiledKernel;
import dev.isomer.compiler.call.Launch;
import dev.isomer.compiler.launch.Backing;
import dev.isomer.compiler.launch.Operand;
import dev.isomer.runtime.task.TaskGraph;
import dev.isomer.tensor.Tensor;
import dev.isomer.tensor.kernel.KernelCall;
import dev.isomer.tensor.memory.TensorBuffer;
import dev.isomer.tensor.memory.View;
import dev.isomer.tensor.passes.KernelGraph;
import dev.isomer.tensor.passes.KernelNode;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.BooleanSupplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Lets a binding's kernels use large inputs and outputs where the caller has them. The nodes that touch one are left out of the task
 * graphs, and are bound anew for each run, as single calls are. So arrays can be used too, and nothing holds the caller's memory between
 * runs. A tensor that turns out not to be usable takes its place in the workspace.
 */
final class InPlaceTensors {
    /** To bind a node and launch it alone takes about as long as to copy this. */
    private static final long BYTES_A_NODE = 256 << 10;

    /**
     * An input or an output that only kernels touch.
     *
     * @param last whether nothing can fail once its first writer has begun
     */
    record Candidate(String name, View view, boolean output, List<Integer> nodes, boolean last) {}

    private record Call(Runnable check, Launch launch) {}

    private final Session session;
    private final SizedGraph graph;
    private final BooleanSupplier cancelled;
    private final List<Candidate> chosen = new ArrayList<>();
    private final BitSet nodes = new BitSet();

    /** Of the run at hand, by node. */
    private final Map<Integer, Call> calls = new HashMap<>();

    /** Returns what could be used in place, at large enough sizes. */
    static List<Candidate> candidates(GraphIndex index) {
        KernelGraph graph = index.graph();
        Map<TensorBuffer, List<Integer>> users = new HashMap<>();
        Map<TensorBuffer, Integer> names = new HashMap<>();
        for (Map<String, View> side : List.of(graph.inputs(), graph.outputs())) {
            side.values().forEach(view -> names.merge(view.buffer(), 1, Integer::sum));
        }
        int lastRisk = -1;
        for (int i = 0; i < graph.nodes().size(); i++) {
            KernelNode node = graph.nodes().get(i);
            for (TensorBuffer buffer : Stream.concat(node.reads().stream(), node.writes().stream())
                    .map(View::buffer)
                    .distinct()
                    .toList()) {
                users.computeIfAbsent(buffer, _ -> new ArrayList<>()).add(i);
            }
            lastRisk = mayFail(node) ? i : lastRisk;
        }
        List<Candidate> candidates = new ArrayList<>();
        for (boolean output : new boolean[] {false, true}) {
            for (Map.Entry<String, View> named : (output ? graph.outputs() : graph.inputs()).entrySet()) {
                TensorBuffer buffer = named.getValue().buffer();
                List<Integer> touching = users.getOrDefault(buffer, List.of());
                if (buffer.inWorkspace()
                        && names.getOrDefault(buffer, 0) == 1
                        && touching.stream().map(index.entries()::get).allMatch(InPlaceTensors::runsAlone)
                        && (output
                                || touching.stream()
                                        .flatMap(i -> graph.nodes().get(i).writes().stream())
                                        .noneMatch(view -> view.buffer().equals(buffer)))) {
                    boolean last = !touching.isEmpty() && touching.getFirst() >= lastRisk;
                    candidates.add(new Candidate(named.getKey(), named.getValue(), output, touching, last));
                }
            }
        }
        return candidates;
    }

    /** Elementwise work checks no element and needs no scratch, but memory outside the workspace may have been closed. */
    private static boolean mayFail(KernelNode node) {
        KernelCall call = node.call();
        return call == null
                || call.elementwise() == null
                || !call.operands().values().stream()
                        .allMatch(view -> view.buffer().inWorkspace());
    }

    private static boolean runsAlone(GraphIndex.Entry entry) {
        return entry.call() >= 0 && !entry.nested() && entry.node().hint().isEmpty();
    }

    InPlaceTensors(Session session, SizedGraph graph, List<Candidate> candidates, BooleanSupplier closing) {
        this.session = session;
        this.graph = graph;
        this.cancelled = () -> closing.getAsBoolean() || TaskGraph.stopping();
        for (Candidate candidate : candidates) {
            GraphIndex.Use use = graph.index().use(candidate.view());
            long bytes = graph.bytes(use.buffer());
            if (bytes >= BYTES_A_NODE * Math.max(1, candidate.nodes().size())
                    && graph.layout(use).span() == bytes
                    && graph.view(candidate.view()).dense()) {
                chosen.add(candidate);
                candidate.nodes().stream().filter(graph::runs).forEach(nodes::set);
            }
        }
    }

    /** Returns whether this runs a node. */
    boolean has(int node) {
        return nodes.get(node);
    }

    /**
     * Binds its nodes until {@link #release}, and returns the names of the tensors that they use in place.
     *
     * @param given all that the caller gave
     * @param outputs every output's tensor, given or new
     */
    Set<String> bind(Map<String, Tensor> given, Map<String, View> outputs) {
        if (chosen.isEmpty()) {
            return Set.of();
        }
        Map<String, Operand> memory = new HashMap<>();
        given.forEach((name, tensor) -> memory.put(name, View.of(tensor).operand()));
        Map<TensorBuffer, TensorBuffer> moved = new HashMap<>();
        Map<TensorBuffer, String> names = new HashMap<>();
        for (Candidate candidate : chosen) {
            View tensor = View.of(Objects.requireNonNull((candidate.output() ? outputs : given).get(candidate.name())));
            if (reachable(tensor) && safe(candidate, memory)) {
                TensorBuffer buffer = graph.view(candidate.view()).buffer();
                moved.put(buffer, new TensorBuffer(tensor.segment()));
                names.put(buffer, candidate.name());
            }
        }
        for (TensorBuffer refused = bindAll(moved); refused != null; refused = bindAll(moved)) {
            moved.remove(refused);
            names.remove(refused);
        }
        return Set.copyOf(names.values());
    }

    /** A mapped file may shrink during the run, or be another tensor's memory at another address. */
    private static boolean reachable(View tensor) {
        MemorySegment memory = tensor.segment();
        return tensor.dense()
                && memory.scope().isAlive()
                && memory.isAccessibleBy(Thread.currentThread())
                && Backing.of(memory) != Backing.MAPPED;
    }

    /** An input must not change during the run. An output that the caller gave must change nothing else, nor be left half written. */
    private boolean safe(Candidate candidate, Map<String, Operand> given) {
        Operand own = given.get(candidate.name());
        if (own == null) {
            return true;
        }
        for (String other : candidate.output()
                ? given.keySet()
                : graph.index().graph().states().keySet()) {
            if (!other.equals(candidate.name()) && own.overlaps(Objects.requireNonNull(given.get(other)))) {
                return false;
            }
        }
        return !candidate.output() || candidate.last();
    }

    /** Binds every node, or returns a buffer whose other memory some kernel cannot use. */
    private @Nullable TensorBuffer bindAll(Map<TensorBuffer, TensorBuffer> moved) {
        for (int node = nodes.nextSetBit(0); node >= 0; node = nodes.nextSetBit(node + 1)) {
            KernelCall own = graph.call(node);
            KernelCall call = own.mapped(view -> view.on(moved.getOrDefault(view.buffer(), view.buffer())));
            CompiledKernel kernel = session.compile(call);
            List<String> operands = kernel.operandNames();
            Launch launch = kernel.bind(
                    operands.stream().map(name -> call.operand(name).operand()).toList(),
                    call.params(),
                    session.sink());
            for (int i = 0; i < operands.size(); i++) {
                TensorBuffer buffer = own.operand(operands.get(i)).buffer();
                if (moved.containsKey(buffer) && launch.obstacle(i, session.workers()) != null) {
                    return buffer;
                }
            }
            calls.put(node, new Call(call.spec().check(call.operands()), launch));
        }
        return null;
    }

    /** Runs one of its nodes. */
    void run(int node) {
        Call call = Objects.requireNonNull(calls.get(node));
        call.check().run();
        session.device().run(call.launch(), session.tracedSchedule(), session.sink(), cancelled);
    }

    /** Lets go of the caller's memory. */
    void release() {
        calls.clear();
    }
}
