package dev.isomer.tensor.exec;

import static dev.isomer.tensor.memory.View.invalid;

import dev.isomer.compiler.Algorithm;
import dev.isomer.compiler.CostConstants;
import dev.isomer.compiler.LoopSchedule;
import dev.isomer.compiler.Planner;
import dev.isomer.compiler.Target;
import dev.isomer.compiler.call.CompiledKernel;
import dev.isomer.compiler.call.Launch;
import dev.isomer.compiler.launch.Backend;
import dev.isomer.compiler.targets.Backends;
import dev.isomer.runtime.Schedule;
import dev.isomer.runtime.TraceEvent;
import dev.isomer.runtime.TraceSink;
import dev.isomer.runtime.lifetime.Lifetime;
import dev.isomer.runtime.task.TaskGraph;
import dev.isomer.tensor.Context;
import dev.isomer.tensor.Convolution;
import dev.isomer.tensor.ExpertWeights;
import dev.isomer.tensor.Graph;
import dev.isomer.tensor.Hints;
import dev.isomer.tensor.Kernel;
import dev.isomer.tensor.MemoryBlock;
import dev.isomer.tensor.Ops;
import dev.isomer.tensor.Program;
import dev.isomer.tensor.Tensor;
import dev.isomer.tensor.WeightFormat;
import dev.isomer.tensor.Weights;
import dev.isomer.tensor.ir.TensorOp;
import dev.isomer.tensor.kernel.KernelCall;
import dev.isomer.tensor.memory.View;
import dev.isomer.tensor.ops.FilterLayout;
import dev.isomer.tensor.ops.OpLibrary;
import dev.isomer.tensor.ops.PackedWeights;
import dev.isomer.tensor.passes.KernelNode;
import dev.isomer.tensor.records.TuningFile;
import dev.isomer.tensor.records.TuningRecords;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SegmentAllocator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.BooleanSupplier;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** The implementation of {@link Context}: it runs each call at once. */
public final class Session extends OpLibrary implements Context {
    private static final long HEAP_ELEMENTS_A_WORKER = 1 << 22;
    private static final long MOST_HEAP_SHARES = 256;

    /**
     * What a context and its views have in common.
     *
     * @param host the same on the device's host, or null if that is this
     */
    private record Shared(
            Backend backend,
            TensorDevice device,
            TraceSink sink,
            boolean strict,
            KernelCache kernels,
            long budget,
            MemoryPool pool,
            Lifetime lifetime,
            @Nullable Shared host) {}

    private final Shared shared;
    private final boolean owner;
    private final Schedule given;
    private final Schedule traced;
    private final TraceSink sink;
    private final BooleanSupplier cancelled;

    private Session(Shared shared, Schedule schedule, boolean owner) {
        this.shared = shared;
        this.owner = owner;
        this.given = schedule;
        TraceSink chosen = shared.sink().equals(TraceSink.none()) ? schedule.sink() : shared.sink();
        this.sink = shared.strict() ? TraceSink.strict(chosen) : chosen;
        this.traced = sink.equals(schedule.sink()) ? schedule : schedule.withSink(sink);
        this.cancelled = () -> shared.lifetime().closed() || TaskGraph.stopping();
    }

    /** See {@link Context.Builder#build}. */
    public static Session open(
            Schedule schedule,
            @Nullable Target target,
            TraceSink sink,
            boolean strict,
            long memoryLimit,
            long budget,
            @Nullable CostConstants costs,
            @Nullable TuningFile tuning) {
        Backend backend = target == null ? Backends.best() : Backends.usable(target);
        TuningRecords records = tuning == null ? TuningRecords.none() : tuning.records(backend.name());
        TensorDevice device = TensorDevice.of(backend);
        MemoryPool pool = new MemoryPool(backend, device, memoryLimit);
        Lifetime lifetime = new Lifetime("the context");
        Backend cpu = device.host();
        Shared host = cpu.equals(backend)
                ? null
                : new Shared(
                        cpu,
                        TensorDevice.of(cpu),
                        sink,
                        strict,
                        new KernelCache(cpu, null, TuningRecords.none()),
                        budget,
                        pool,
                        lifetime,
                        null);
        Shared shared = new Shared(
                backend, device, sink, strict, new KernelCache(backend, costs, records), budget, pool, lifetime, host);
        Session session = new Session(shared, schedule, true);
        if (target == null) {
            Backends.fallback().ifPresent(session.sink::accept);
        }
        for (TraceEvent.Downgrade skipped : records.skipped()) {
            session.downgrade(skipped);
        }
        return session;
    }

    @Override
    public Schedule schedule() {
        return given;
    }

    @Override
    public Backend target() {
        return shared.backend();
    }

    @Override
    public TraceSink sink() {
        return sink;
    }

    /** Returns how many workers share a call. */
    public int workers() {
        return given.parallelism();
    }

    @Override
    public Session withSchedule(Schedule schedule) {
        return new Session(shared, schedule, false);
    }

    /** Returns what counts this context's running calls. */
    public Lifetime lifetime() {
        return shared.lifetime();
    }

    /** Returns the view that packs weights and folds constants, whose results the host needs: on a CPU, whatever the target. */
    public Session host() {
        return shared.host() == null ? this : new Session(shared.host(), given, false);
    }

    TensorDevice device() {
        return shared.device();
    }

    /** See {@link TensorDevice#upload}. */
    public void upload(String name, View view) {
        device().upload(name, view, sink);
    }

    /** See {@link TensorDevice#download}. */
    public void download(String name, View view) {
        device().download(name, view, sink);
    }

    @Override
    public MemoryPool.Slab allocate(String purpose, long bytes) {
        return allocate(purpose, bytes, false);
    }

    @Override
    public MemoryPool.Slab allocateState(String purpose, long bytes) {
        return allocate(purpose, bytes, true);
    }

    private MemoryPool.Slab allocate(String purpose, long bytes, boolean working) {
        if (bytes < 0) {
            throw invalid(purpose + " cannot take " + bytes + " bytes");
        }
        lifetime().enter();
        try {
            return shared.pool().allocate(purpose, bytes, working);
        } finally {
            lifetime().exit();
        }
    }

    /** Returns a block of the file that {@code mapping} maps. The target must {@linkplain Backend#readsMappedFiles read those}. */
    public MemoryPool.Slab map(String purpose, long bytes, Function<Arena, MemorySegment> mapping) {
        MemoryPool.Slab file = shared.pool().add(purpose, bytes, false, mapping);
        Backends.enlargePages(file.memory());
        return file;
    }

    /** See {@link MemoryPool#mapping}. */
    MemoryPool.@Nullable Slab mapping(MemorySegment memory) {
        return memory.isMapped() ? shared.pool().mapping(memory) : null;
    }

    /** Returns the matrix that lies packed in {@code memory}, which closing it does not free. */
    public PackedWeights weightsIn(MemorySegment memory, WeightFormat format, long outputs, long inputs) {
        return WeightPacker.over(this, memory, () -> {}, format, outputs, inputs);
    }

    @Override
    public long memoryLimit() {
        return shared.pool().limit();
    }

    @Override
    public void keepOpen(Runnable work) {
        lifetime().enter();
        try {
            work.run();
        } finally {
            lifetime().exit();
        }
    }

    @Override
    public Weights reserve(MemoryBlock block, long offset, WeightFormat format, long outputs, long inputs) {
        return WeightPacker.reserve(this, block, offset, format, outputs, inputs);
    }

    @Override
    public ExpertWeights reserveExperts(
            MemoryBlock block, long offset, WeightFormat format, int experts, long outputs, long inputs) {
        return WeightPacker.reserve(this, block, offset, format, experts, outputs, inputs);
    }

    @Override
    public ExpertWeights packExperts(Tensor matrices) {
        return WeightPacker.experts(this, matrices, null);
    }

    @Override
    public ExpertWeights packExperts(Tensor blocks, WeightFormat format) {
        return WeightPacker.experts(this, blocks, format);
    }

    @Override
    public void pack(Weights weights, Tensor stored, int part, int parts) {
        WeightPacker.part(this, PackedWeights.of(weights), View.of(stored), part, parts);
    }

    @Override
    public long memoryInUse() {
        return shared.pool().bytes();
    }

    @Override
    public Weights pack(Tensor matrix) {
        return WeightPacker.floats(this, matrix);
    }

    @Override
    public Weights pack(Tensor blocks, WeightFormat format) {
        return WeightPacker.blocks(this, blocks, format);
    }

    @Override
    public Weights packFilters(Tensor filters, Convolution options) {
        View stored = View.of(filters);
        return WeightPacker.filters(this, FilterLayout.of(stored.signature(), options), _ -> stored);
    }

    @Override
    public Weights packFilters(Tensor filters, Convolution options, SegmentAllocator memory) {
        return WeightPacker.filters(this, View.of(filters), options, memory);
    }

    @Override
    public Kernel compile(Algorithm algorithm) {
        lifetime().enter();
        try {
            return UserKernel.plan(this, algorithm, shared.budget());
        } finally {
            lifetime().exit();
        }
    }

    @Override
    public Kernel compile(Algorithm algorithm, LoopSchedule loops) {
        lifetime().enter();
        try {
            return new UserKernel(kernels().compile(algorithm, loops, sink), null, kernels());
        } finally {
            lifetime().exit();
        }
    }

    @Override
    public Planner planner() {
        return kernels().planner(workers(), shared.budget(), List.of());
    }

    @Override
    public Program compile(Graph graph, Hints hints, long workspaceBudget) {
        if (workspaceBudget < 0) {
            throw invalid("the workspace budget " + workspaceBudget + " is negative");
        }
        lifetime().enter();
        try {
            return new GraphProgram(this, (GraphDefinition) graph, hints, workspaceBudget);
        } finally {
            lifetime().exit();
        }
    }

    /** Tells the sink of something that was asked for and is not delivered. */
    public void downgrade(String requested, String effective, String reason) {
        downgrade(new TraceEvent.Downgrade(requested, effective, reason));
    }

    public void downgrade(TraceEvent.Downgrade event) {
        if (sink.enabled()) {
            sink.accept(event);
        }
    }

    /** Returns the schedule, reporting to this context's sink. */
    public Schedule tracedSchedule() {
        return traced;
    }

    public KernelCache kernels() {
        return shared.kernels();
    }

    /** Returns what decides a call's kernel, for so many workers, under the context's budget and a further one. */
    public KernelCache.Request request(KernelCall call, int workers, long budget, List<String> parallel) {
        Map<String, Long> extents = kernels().extents(call.spec(), call.operands(), call.params());
        long least = Math.min(budget, shared.budget());
        // A workspace can grow with the extents, so only the true ones can be held to a budget.
        return new KernelCache.Request(
                call.spec(), least < Long.MAX_VALUE ? extents : KernelCache.classes(extents), workers, least, parallel);
    }

    /** Returns what decides a node's kernel, under its hint and a budget beside the context's. */
    KernelCache.Request request(KernelNode node, long budget) {
        return request(Objects.requireNonNull(node.call()), node.workers(workers()), budget, node.parallel());
    }

    /** Returns the plan and the kernel for a request, and reports its downgrades anew: a strict sink must refuse each call. */
    public KernelCache.Planned planned(KernelCache.Request request) {
        KernelCache.Planned planned = kernels().planned(request, sink);
        for (int i = 0; i < planned.downgrades().size(); i++) {
            downgrade(planned.downgrades().get(i));
        }
        return planned;
    }

    /** Returns the kernel of a call on its own: under its spec's schedule if it has one, and else under the planner's. */
    public CompiledKernel compile(KernelCall call) {
        LoopSchedule own = call.spec().loops();
        if (own != null) {
            return kernels().compile(call.spec().algorithm(), own, sink);
        }
        return planned(request(call, plannedWorkers(call), Long.MAX_VALUE, List.of()))
                .kernel();
    }

    /**
     * Machine code uses an array in place only if its blocks are short, so a call with a very large one is divided as for
     * more workers. Not under a budget, which would count the scratch of them all.
     */
    private int plannedWorkers(KernelCall call) {
        long elements = 0;
        for (View view : call.operands().values()) {
            elements += view.buffer().segment().isNative() ? 0 : view.size();
        }
        long shares = Long.highestOneBit(Math.min(elements / HEAP_ELEMENTS_A_WORKER, MOST_HEAP_SHARES));
        boolean pins = shares > workers() && target().pinsArrays() && shared.budget() == Long.MAX_VALUE;
        return pins ? (int) shares : workers();
    }

    /** Runs a launch, inside a call that has entered the {@link #lifetime}. */
    public void run(Launch launch) {
        device().run(launch, traced, sink, cancelled);
    }

    @Override
    public Map<String, Tensor> run(Kernel kernel, Map<String, Tensor> tensors, Map<String, ? extends Number> params) {
        UserKernel own = (UserKernel) kernel;
        Map<String, View> views = own.operands(tensors, params);
        Map<String, Tensor> outputs = new LinkedHashMap<>();
        for (var output : kernel.algorithm().outputs()) {
            outputs.put(output.name(), Objects.requireNonNull(views.get(output.name())));
        }
        lifetime().enter();
        try {
            CompiledKernel compiled = own.planned() == null ? own.compiled() : compile(own.call(views, params));
            own.ran(compiled, Staging.run(this, compiled, views, params));
        } finally {
            lifetime().exit();
        }
        return outputs;
    }

    @Override
    public List<View> apply(TensorOp op, List<? extends Tensor> inputs) {
        return new EagerOps(this, null, null).apply(op, inputs);
    }

    /** Checks a call whose operands have their memory, and runs it. */
    void run(KernelCall call) {
        lifetime().enter();
        try {
            call.spec().check(call.operands()).run();
            if (call.result().size() > 0) {
                Staging.run(this, compile(call), call.operands(), call.params());
            }
        } finally {
            lifetime().exit();
        }
    }

    @Override
    public Ops into(Tensor output) {
        return new EagerOps(this, View.of(output), null);
    }

    @Override
    public Ops in(Arena arena) {
        return new EagerOps(this, null, Objects.requireNonNull(arena, "arena"));
    }

    @Override
    public void close() {
        if (owner) {
            lifetime().close(() -> {
                shared.pool().releaseAll();
                shared.kernels().clear();
                host().kernels().clear();
            });
        }
    }

    @Override
    public String toString() {
        return "context on " + target().name() + ", " + given.name();
    }
}
