package dev.isomer.tensor.exec;

import dev.isomer.compiler.Algorithm;
import dev.isomer.compiler.CostConstants;
import dev.isomer.compiler.LoopSchedule;
import dev.isomer.compiler.Plan;
import dev.isomer.compiler.Planner;
import dev.isomer.compiler.ScalarType;
import dev.isomer.compiler.call.CompiledKernel;
import dev.isomer.compiler.call.Launch;
import dev.isomer.compiler.lang.Array;
import dev.isomer.compiler.lang.Definition;
import dev.isomer.compiler.lang.ParamNode;
import dev.isomer.compiler.launch.Backend;
import dev.isomer.compiler.launch.Binding;
import dev.isomer.compiler.launch.Operand;
import dev.isomer.compiler.launch.Workspaces;
import dev.isomer.compiler.plan.Ranking;
import dev.isomer.compiler.plan.Settings;
import dev.isomer.compiler.schedule.Nests;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.runtime.TraceEvent;
import dev.isomer.runtime.TraceSink;
import dev.isomer.tensor.kernel.KernelCall;
import dev.isomer.tensor.kernel.KernelSpec;
import dev.isomer.tensor.memory.View;
import dev.isomer.tensor.records.Processor;
import dev.isomer.tensor.records.TuningKey;
import dev.isomer.tensor.records.TuningRecords;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Finds the kernel for a call: from the class of its sizes to a plan, and from the plan's schedule to code. A hit takes
 * no lock. Classes that get the same schedule share one kernel.
 */
public final class KernelCache {
    /** Each class of an extent ends at one of these, and is planned for the size beside it. */
    private static final long[][] CLASSES = {
        {1, 1}, {3, 3}, {12, 8}, {32, 18}, {96, 64}, {384, 192}, {1536, 768}, {8192, 4096}, {Long.MAX_VALUE, 16384}
    };

    private static final long TILE_ROWS = 8;

    /** What a kernel depends on besides its target. */
    public record Request(
            KernelSpec spec, Map<String, Long> extents, int workers, long budget, List<String> parallel) {}

    /**
     * A request's code.
     *
     * @param planning gives the planner's choice, which the code follows unless it is {@code tuned}
     * @param tuned whether a tuning record chose the schedule
     */
    public record Planned(
            Supplier<Plan> planning, CompiledKernel kernel, boolean tuned, List<TraceEvent.Downgrade> downgrades) {
        /** Returns the planner's choice. For a saved schedule, that is only now worked out. */
        public Plan plan() {
            return planning.get();
        }
    }

    private final Backend backend;
    private final @Nullable CostConstants chosenCosts;
    private final CostConstants costs;
    private final TuningRecords records;
    private final OnceCache<List<Algorithm>> forms = new OnceCache<>();
    private final OnceCache<List<Algorithm>> frugalForms = new OnceCache<>();
    private final OnceCache<Planned> plans = new OnceCache<>();
    private final OnceCache<CompiledKernel> code = new OnceCache<>();
    private final ScheduleStore saved = new ScheduleStore(this);
    private final OnceCache<Launch> checked = new OnceCache<>();

    KernelCache(Backend backend, @Nullable CostConstants chosenCosts, TuningRecords records) {
        this.backend = backend;
        this.chosenCosts = chosenCosts;
        this.costs = chosenCosts == null ? records.costs() : chosenCosts;
        this.records = records;
    }

    /** Returns a spec's algorithms. They are built once, as kernels are found by them. */
    public List<Algorithm> forms(KernelSpec spec) {
        return forms.get(spec, () -> spec.forms(backend));
    }

    /** Returns those that the planner may choose from for a request. */
    List<Algorithm> forms(Request request) {
        KernelSpec spec = request.spec();
        if (request.budget() == Long.MAX_VALUE) {
            return forms(spec);
        }
        return Stream.concat(forms(spec).stream(), frugalForms.get(spec, spec::frugalForms).stream())
                .toList();
    }

    /** Returns the dynamic extents and the integer parameters of a call, by name. */
    public Map<String, Long> extents(
            KernelSpec spec, Map<String, View> operands, Map<String, ? extends Number> params) {
        Map<String, Long> extents = new HashMap<>();
        Definition definition = (Definition) forms(spec).getFirst();
        for (Array array : definition.operands()) {
            View view = operands.get(array.name());
            for (int d = 0;
                    view != null && d < Math.min(view.rank(), array.shape().size());
                    d++) {
                if (array.shape().get(d).extent() instanceof ParamNode param && param.inferred()) {
                    extents.merge(param.name(), view.shape(d), Math::max);
                }
            }
        }
        for (ParamNode param : definition.params()) {
            Number value = param.type() != ScalarType.I32 || param.inferred() ? null : params.get(param.name());
            if (value != null) {
                extents.putIfAbsent(param.name(), (long) value.intValue());
            }
        }
        return extents;
    }

    /** Returns the sizes that stand for these in a plan. */
    public static Map<String, Long> classes(Map<String, Long> extents) {
        Map<String, Long> classes = new HashMap<>(extents);
        for (Map.Entry<String, Long> entry : classes.entrySet()) {
            // So few rows make one register tile. With several extents, their combinations would be too many.
            boolean alone = classes.size() == 1;
            long[] range = CLASSES[classOf(entry.getValue())];
            // What is left of a class that has lost its usual size to them is planned for its end.
            long size = alone && range[1] <= TILE_ROWS ? range[0] : range[1];
            entry.setValue(alone && entry.getValue() <= TILE_ROWS ? Math.max(1, entry.getValue()) : size);
        }
        return classes;
    }

    private static int classOf(long extent) {
        int size = 0;
        while (extent > CLASSES[size][0]) {
            size++;
        }
        return size;
    }

    /** Returns whether it is certain that one size stands for both in a plan. */
    static boolean sameClass(long a, long b) {
        return a == b || (Math.min(a, b) > TILE_ROWS && classOf(a) == classOf(b));
    }

    Planner planner(int workers, long budget, List<String> parallel) {
        return Planner.of(backend)
                .withCosts(costs)
                .withWorkers(workers)
                .withWorkspaceBudget(budget)
                .withParallel(parallel);
    }

    /** Returns the best few plans for a request, the best first. */
    public List<Plan> candidates(Request request, int count) {
        return planner(request.workers(), request.budget(), request.parallel())
                .candidates(forms(request), request.extents(), count);
    }

    /** Returns the best plan for a request, unless none fits its budget. */
    public Optional<Plan> fitting(Request request) {
        try {
            return Optional.of(candidates(request, 1).getFirst());
        } catch (IsomerException refusal) {
            if (refusal.reason() != Reason.OUT_OF_MEMORY) {
                throw refusal;
            }
            return Optional.empty();
        }
    }

    /**
     * Returns the kernel for a request, which has exact extents if it has a budget, and else their {@link #classes}. Its
     * downgrades are the caller's to report.
     */
    public Planned planned(Request request, TraceSink sink) {
        return plans.get(request, () -> {
            List<TraceEvent.Downgrade> skipped = new ArrayList<>();
            Planned replayed = saved.replay(request, sink, skipped);
            if (replayed != null) {
                return replayed;
            }
            Settings settings = new Settings(backend, request.workers(), request.budget(), costs, request.parallel());
            return Ranking.compiled(
                    settings, forms(request), request.extents(), plan -> compile(request, plan, sink, skipped));
        });
    }

    private Planned compile(Request request, Plan plan, TraceSink sink, List<TraceEvent.Downgrade> skipped) {
        List<TraceEvent.Downgrade> downgrades = new ArrayList<>(skipped);
        CompiledKernel tuned = TunedKernels.kernel(this, request, plan, sink, downgrades);
        if (tuned != null) {
            return new Planned(() -> plan, tuned, true, downgrades);
        } else if (plan.downgrade().isPresent()) {
            downgrades.add(plan.downgrade().get());
        }
        return new Planned(() -> plan, compile(plan.algorithm(), plan.loops(), sink), false, downgrades);
    }

    /** Returns the schedules of all its planned kernels. */
    public SavedSchedules schedules() {
        return schedules(plans.known().keySet().stream()
                .map(request -> ((Request) request).spec())
                .collect(Collectors.toSet()));
    }

    /** Returns the schedules that it has for some kernels: planned, tuned or preloaded. */
    SavedSchedules schedules(Set<KernelSpec> specs) {
        Map<TuningKey, SavedSchedules.Entry> entries = saved.gather(specs, plans.known());
        return new SavedSchedules(entries.isEmpty() ? "" : Processor.name(), backend.name(), entries);
    }

    /** Lets kernels that are yet to be made take these schedules, if they were chosen on such a machine. */
    public void preload(SavedSchedules schedules) {
        if (schedules.suits(backend.name())) {
            // Cost constants of the context's own would give other plans.
            saved.add(schedules.entries(), costs.equals(CostConstants.detected()));
        }
    }

    /** Returns whether the kernel for a request has been made. */
    boolean has(Request request) {
        return plans.known(request) != null;
    }

    /** Makes the kernel for a request, unless another thread is making it. */
    public void prepare(Request request, TraceSink sink) {
        if (!plans.underWay(request)) {
            planned(request, sink);
        }
    }

    /** Returns the workspace that a schedule of one of a request's forms needs at these extents, for all its workers. */
    public long workspaceBytes(LoopSchedule loops, Map<String, Long> extents, int workers) {
        Nests nests = (Nests) loops;
        return Workspaces.bytes(nests, backend, Binding.of(nests.definition(), extents), workers);
    }

    /** Binds a kernel to a call whose operands have their memory. */
    public static Launch bind(CompiledKernel kernel, KernelCall call) {
        List<Operand> operands = new ArrayList<>();
        for (String operand : kernel.operandNames()) {
            operands.add(Objects.requireNonNull(call.operands().get(operand)).operand());
        }
        return kernel.bind(operands, call.params());
    }

    /** Does so for a call that has no parameters and recurs on other memory. Its indices are proved to be in range only once. */
    Launch rebind(CompiledKernel kernel, KernelCall call) {
        List<Object> key = new ArrayList<>(List.of(kernel));
        MemorySegment[] memory = new MemorySegment[kernel.operandNames().size()];
        for (int i = 0; i < memory.length; i++) {
            View view = Objects.requireNonNull(
                    call.operands().get(kernel.operandNames().get(i)));
            memory[i] = view.segment();
            key.add(List.of(view.extents()));
            key.add(List.of(view.steps()));
        }
        return checked.get(key, () -> bind(kernel, call)).at(memory);
    }

    /** Returns what a tuning file knows a request by. */
    public TuningKey key(Request request) {
        long algorithm = TuningKey.fingerprint(forms(request.spec()).getFirst());
        return new TuningKey(algorithm, request.extents(), request.workers(), request.parallel(), request.budget());
    }

    /** Returns the tuning records that it follows. */
    public TuningRecords records() {
        return records;
    }

    /** Returns the empty caches of a context like this one that had loaded other records. */
    public KernelCache with(TuningRecords other) {
        return new KernelCache(backend, chosenCosts, other);
    }

    /** Returns an algorithm's code under a schedule. */
    public CompiledKernel compile(Algorithm algorithm, LoopSchedule loops, TraceSink sink) {
        // A kernel names the very inputs and stages that it was built from, so equal text is not enough for a hit.
        return code.get(
                List.of(algorithm, loops.snapshot()), () -> new CompiledKernel(algorithm, loops, backend, sink));
    }

    /** Returns the code of a spec that brings its own schedule. */
    public CompiledKernel scheduled(KernelSpec spec, UnaryOperator<LoopSchedule> steps, TraceSink sink) {
        return code.get(spec, () -> {
            Algorithm algorithm = spec.algorithm();
            return new CompiledKernel(algorithm, steps.apply(LoopSchedule.of(algorithm)), backend, sink);
        });
    }

    void clear() {
        forms.clear();
        frugalForms.clear();
        plans.clear();
        code.clear();
        saved.clear();
        checked.clear();
    }
}
