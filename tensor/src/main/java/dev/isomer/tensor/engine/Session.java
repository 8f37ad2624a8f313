package dev.isomer.tensor.engine;

import static dev.isomer.tensor.engine.View.invalid;

import dev.isomer.compiler.Algorithm;
import dev.isomer.compiler.CostConstants;
import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.LoopSchedule;
import dev.isomer.compiler.Planner;
import dev.isomer.compiler.Target;
import dev.isomer.compiler.call.CompiledKernel;
import dev.isomer.compiler.call.Launch;
import dev.isomer.compiler.gpu.Residence;
import dev.isomer.compiler.launch.Backend;
import dev.isomer.compiler.targets.Backends;
import dev.isomer.runtime.Schedule;
import dev.isomer.runtime.TraceEvent;
import dev.isomer.runtime.TraceSink;
import dev.isomer.runtime.task.TaskGraph;
import dev.isomer.tensor.Context;
import dev.isomer.tensor.Graph;
import dev.isomer.tensor.Hints;
import dev.isomer.tensor.Kernel;
import dev.isomer.tensor.Program;
import dev.isomer.tensor.Tensor;
import dev.isomer.tensor.Tuner;
import dev.isomer.tensor.WeightFormat;
import dev.isomer.tensor.Weights;
import dev.isomer.tensor.graph.GraphDefinition;
import dev.isomer.tensor.graph.GraphProgram;
import dev.isomer.tensor.ops.Call;
import dev.isomer.tensor.ops.Use;
import dev.isomer.tensor.tuning.FileTuner;
import dev.isomer.tensor.tuning.Records;
import dev.isomer.tensor.tuning.TuningFile;
import java.lang.foreign.Arena;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/** The implementation of {@link Context}: it runs each call at once. */
public final class Session extends Vocabulary implements Context {
    private static final long HEAP_ELEMENTS_A_WORKER = 1 << 22;
    private static final long MOST_HEAP_SHARES = 256;

    /**
     * What a context and its views have in common.
     *
     * @param host the same with a CPU for its back end, if this has a GPU
     */
    private record Shared(
            Backend backend,
            TraceSink sink,
            boolean strict,
            Kernels kernels,
            long budget,
            Holdings holdings,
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
        Records records = tuning == null ? Records.none() : tuning.records(backend.name());
        Holdings holdings = new Holdings(backend, memoryLimit);
        Lifetime lifetime = new Lifetime("the context");
        Shared host = null;
        if (holdings.residence() != null) {
            Backend cpu = Backends.best();
            host = new Shared(
                    cpu, sink, strict, new Kernels(cpu, null, Records.none()), budget, holdings, lifetime, null);
        }
        Shared shared = new Shared(
                backend, sink, strict, new Kernels(backend, costs, records), budget, holdings, lifetime, host);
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

    /** Returns what it keeps on its GPU, if it runs on one. */
    public @Nullable Residence residence() {
        return shared.host() == null ? null : shared.holdings().residence();
    }

    /** Shows kernels what the host has written to working memory. */
    public void upload(String name, View view) {
        Residence residence = residence();
        if (residence != null) {
            residence.upload(name, view.segment(), sink);
        }
    }

    /** Shows the host what kernels have written to working memory. */
    public void download(String name, View view) {
        Residence residence = residence();
        if (residence != null) {
            residence.download(name, view.segment(), sink);
        }
    }

    /** Returns zeroed memory that counts towards {@link #memoryInUse}. What a kernel has read of it must not change. */
    public Holdings.Slab allocate(String purpose, long bytes) {
        return allocate(purpose, bytes, false);
    }

    /** Returns such memory for programs to write. On a GPU the host sees it only through {@link #upload} and {@link #download}. */
    public Holdings.Slab allocateWorking(String purpose, long bytes) {
        return allocate(purpose, bytes, true);
    }

    private Holdings.Slab allocate(String purpose, long bytes, boolean working) {
        lifetime().enter();
        try {
            return shared.holdings().allocate(purpose, bytes, working);
        } finally {
            lifetime().exit();
        }
    }

    /** Returns whether {@link #memoryInUse} has a limit. */
    public boolean capped() {
        return shared.holdings().capped();
    }

    @Override
    public long memoryInUse() {
        return shared.holdings().bytes();
    }

    @Override
    public Weights pack(Tensor matrix) {
        return Packing.floats(this, matrix);
    }

    @Override
    public Weights pack(Tensor blocks, WeightFormat format) {
        return Packing.blocks(this, blocks, format);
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
            return new UserKernel(kernels().compile(algorithm, loops, sink), null);
        } finally {
            lifetime().exit();
        }
    }

    @Override
    public Planner planner() {
        return kernels().planner(workers(), shared.budget(), List.of());
    }

    @Override
    public Tuner tuner(Path file) {
        return new FileTuner(this, file);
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

    private void downgrade(TraceEvent.Downgrade event) {
        if (sink.enabled()) {
            sink.accept(event);
        }
    }

    /** Returns the schedule, reporting to this context's sink. */
    public Schedule tracedSchedule() {
        return traced;
    }

    public Kernels kernels() {
        return shared.kernels();
    }

    /** Returns what decides a call's kernel, for so many workers, under the context's budget and a further one. */
    public Kernels.Request request(Call call, int workers, long budget, List<String> parallel) {
        Map<String, Long> extents = kernels().extents(call.recipe(), call.operands(), call.params());
        long least = Math.min(budget, shared.budget());
        // A workspace can grow with the extents, so only the true ones can be held to a budget.
        return new Kernels.Request(
                call.recipe(), least < Long.MAX_VALUE ? extents : Kernels.classes(extents), workers, least, parallel);
    }

    /** Returns the plan and the kernel for a request, and reports its downgrades anew: a strict sink must refuse each call. */
    public Kernels.Planned planned(Kernels.Request request) {
        Kernels.Planned planned = kernels().planned(request, sink);
        for (int i = 0; i < planned.downgrades().size(); i++) {
            downgrade(planned.downgrades().get(i));
        }
        return planned;
    }

    /** Returns the kernel of a call on its own: under its recipe's schedule if it has one, and else under the planner's. */
    public CompiledKernel compile(Call call) {
        LoopSchedule own = call.recipe().loops();
        if (own != null) {
            return kernels().compile(call.recipe().algorithm(), own, sink);
        }
        return planned(request(call, plannedWorkers(call), Long.MAX_VALUE, List.of()))
                .kernel();
    }

    /**
     * Machine code uses an array in place only if its blocks are short, so a call with a very large one is divided as for
     * more workers. Not under a budget, which would count the scratch of them all.
     */
    private int plannedWorkers(Call call) {
        long elements = 0;
        for (View view : call.operands().values()) {
            elements += view.place().segment().isNative() ? 0 : view.size();
        }
        long shares = Long.highestOneBit(Math.min(elements / HEAP_ELEMENTS_A_WORKER, MOST_HEAP_SHARES));
        boolean pins = shares > workers() && target().pinsArrays() && shared.budget() == Long.MAX_VALUE;
        return pins ? (int) shares : workers();
    }

    /** Runs a launch, inside a call that has entered the {@link #lifetime}. */
    public void run(Launch launch) {
        launch.run(traced, sink, cancelled, residence());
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
    public View result(ElementType type, long[] shape, boolean anyStrides) {
        return Views.scratch(type, Views.checked(shape));
    }

    @Override
    public View submit(Use use, Call call) {
        lifetime().enter();
        try {
            call.recipe().check(call.operands()).run();
            if (call.result().size() > 0) {
                Staging.run(this, compile(call), call.operands(), call.params());
            }
            return call.result();
        } finally {
            lifetime().exit();
        }
    }

    @Override
    public Vocabulary into(Tensor output) {
        return new Into(this, (View) output);
    }

    @Override
    public Vocabulary in(Arena arena) {
        return new InArena(this, Objects.requireNonNull(arena, "arena"));
    }

    @Override
    public void close() {
        if (owner) {
            lifetime().close(() -> {
                shared.holdings().releaseAll();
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
