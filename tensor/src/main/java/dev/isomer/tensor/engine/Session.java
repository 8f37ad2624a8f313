package dev.isomer.tensor.engine;

import static dev.isomer.tensor.engine.View.invalid;

import dev.isomer.compiler.Algorithm;
import dev.isomer.compiler.CostConstants;
import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.LoopSchedule;
import dev.isomer.compiler.Planner;
import dev.isomer.compiler.Target;
import dev.isomer.compiler.lang.Definition;
import dev.isomer.compiler.lang.ParamNode;
import dev.isomer.compiler.launch.Backend;
import dev.isomer.compiler.launch.Backends;
import dev.isomer.compiler.launch.CompiledKernel;
import dev.isomer.compiler.launch.Launch;
import dev.isomer.runtime.Schedule;
import dev.isomer.runtime.TraceEvent;
import dev.isomer.runtime.TraceSink;
import dev.isomer.tensor.Context;
import dev.isomer.tensor.Graph;
import dev.isomer.tensor.Hints;
import dev.isomer.tensor.Kernel;
import dev.isomer.tensor.Program;
import dev.isomer.tensor.Tensor;
import dev.isomer.tensor.Weights;
import dev.isomer.tensor.graph.GraphDefinition;
import dev.isomer.tensor.graph.GraphProgram;
import dev.isomer.tensor.ops.Call;
import dev.isomer.tensor.ops.Recipe;
import dev.isomer.tensor.ops.Use;
import java.util.Arrays;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/** The implementation of {@link Context}: it runs each call at once. */
public final class Session extends Vocabulary implements Context {
    /** What a context and its views have in common. */
    private record Shared(
            Backend backend,
            TraceSink sink,
            boolean strict,
            Kernels kernels,
            long budget,
            Holdings holdings,
            Lifetime lifetime) {}

    /** What {@link Kernel#loops} is planned for, where only a call can tell an extent. */
    private static final long LARGE_EXTENT = 768;

    private final Shared shared;
    private final boolean owner;
    private final Schedule given;
    private final Schedule traced;
    private final TraceSink sink;
    private final BooleanSupplier closing;

    private Session(Shared shared, Schedule schedule, boolean owner) {
        this.shared = shared;
        this.owner = owner;
        this.given = schedule;
        TraceSink chosen = shared.sink().equals(TraceSink.none()) ? schedule.sink() : shared.sink();
        this.sink = shared.strict() ? TraceSink.strict(chosen) : chosen;
        this.traced = sink.equals(schedule.sink()) ? schedule : schedule.withSink(sink);
        this.closing = shared.lifetime()::closed;
    }

    /** See {@link Context.Builder#build}. */
    public static Session open(
            Schedule schedule,
            @Nullable Target target,
            TraceSink sink,
            boolean strict,
            long memoryLimit,
            long budget,
            CostConstants costs) {
        Backend backend = target == null ? Backends.best() : Backends.usable(target);
        Shared shared = new Shared(
                backend,
                sink,
                strict,
                new Kernels(backend, costs),
                budget,
                new Holdings(backend, memoryLimit),
                new Lifetime("the context"));
        Session session = new Session(shared, schedule, true);
        if (target == null) {
            Backends.fallback().ifPresent(session.sink::accept);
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

    /** Returns zeroed memory that counts towards {@link #memoryInUse}. */
    public Holdings.Slab allocate(String purpose, long bytes) {
        lifetime().enter();
        try {
            return shared.holdings().allocate(purpose, bytes);
        } finally {
            lifetime().exit();
        }
    }

    @Override
    public long memoryInUse() {
        return shared.holdings().bytes();
    }

    @Override
    public Weights pack(Tensor matrix) {
        if (matrix.rank() != 2 || !matrix.type().isFloat()) {
            throw invalid("weights must be a float matrix [outputs, inputs], not " + matrix);
        }
        Holdings.Slab slab =
                allocate("packed weights", PackedWeights.bytes(matrix.type(), matrix.shape(0), matrix.shape(1)));
        try {
            PackedWeights packed = new PackedWeights((View) matrix, slab, 0);
            int parts = matrix.segment().isMapped() ? workers() : 1;
            if (parts == 1) {
                packed.fill(this, (View) matrix, 0, 1);
            } else {
                traced.forEach("pack", parts, 1, part -> packed.fill(this, (View) matrix, (int) part, parts));
            }
            return packed;
        } catch (RuntimeException failure) {
            slab.close();
            throw failure;
        }
    }

    @Override
    public Kernel compile(Algorithm algorithm) {
        lifetime().enter();
        try {
            Recipe recipe = new Given(algorithm);
            Map<String, Long> extents = new HashMap<>();
            for (ParamNode param : ((Definition) algorithm).params()) {
                extents.put(param.name(), LARGE_EXTENT);
            }
            // With many axes, all of them large would be more than any machine holds.
            extents.replaceAll((_, large) -> extents.size() > 3 ? 8 : large);
            return new UserKernel(
                    kernels()
                            .planned(new Kernels.Request(recipe, extents, workers(), Long.MAX_VALUE, List.of()), sink)
                            .kernel(),
                    recipe);
        } finally {
            lifetime().exit();
        }
    }

    private record Given(Algorithm algorithm) implements Recipe {}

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
    public Program compile(Graph graph, Hints hints) {
        lifetime().enter();
        try {
            return new GraphProgram(this, (GraphDefinition) graph, hints);
        } finally {
            lifetime().exit();
        }
    }

    /** Tells the sink of something that was asked for and is not delivered. */
    public void downgrade(String requested, String effective, String reason) {
        if (sink.enabled()) {
            sink.accept(new TraceEvent.Downgrade(requested, effective, reason));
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

    /** Returns the plan and the kernel for a request, from the cache if they are there. */
    public Kernels.Planned planned(Kernels.Request request) {
        return kernels().planned(request, sink);
    }

    private CompiledKernel compile(Call call) {
        return planned(request(call, workers(), Long.MAX_VALUE, List.of())).kernel();
    }

    /** Runs a launch, inside a call that has entered the {@link #lifetime}. */
    void run(Launch launch) {
        launch.run(traced, sink, closing);
    }

    @Override
    public Map<String, Tensor> run(Kernel kernel, Map<String, Tensor> tensors, Map<String, ? extends Number> params) {
        CompiledKernel compiled = ((UserKernel) kernel).compiled();
        Map<String, View> views = new HashMap<>();
        Map<String, long[]> shapes = new HashMap<>();
        tensors.forEach((name, tensor) -> {
            views.put(name, (View) tensor);
            shapes.put(name, tensor.shape());
        });
        Map<String, long[]> outputShapes = compiled.outputShapes(shapes, params);
        Map<String, Tensor> outputs = new LinkedHashMap<>();
        for (var output : kernel.algorithm().outputs()) {
            String name = output.name();
            outputs.put(
                    name,
                    views.computeIfAbsent(
                            name, _ -> result(output.type(), Objects.requireNonNull(outputShapes.get(name)), false)));
        }
        lifetime().enter();
        try {
            Recipe planned = ((UserKernel) kernel).planned();
            View last = Objects.requireNonNull(
                    views.get(kernel.algorithm().outputs().getLast().name()));
            Staging.run(
                    this,
                    planned == null ? compiled : compile(new Call(planned, views, Map.copyOf(params), last)),
                    views,
                    params);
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
        return new Into((View) output);
    }

    /** Writes each result into one tensor: directly where the op can, and else through a copy. */
    final class Into extends Vocabulary {
        private final View output;

        Into(View output) {
            this.output = output;
        }

        @Override
        public Vocabulary intermediates() {
            return Session.this;
        }

        @Override
        public View result(ElementType type, long[] shape, boolean anyStrides) {
            if (output.type() != type || !Arrays.equals(output.shape(), shape)) {
                throw invalid("the result is " + type + Arrays.toString(shape) + ", but the output is " + output);
            }
            return anyStrides || output.dense() ? output : Views.scratch(type, shape);
        }

        @Override
        public View submit(Use use, Call call) {
            // The kernel may see only a stand-in for the output, or not run at all. Every op names its output y.
            Staging.requireWritable(output, "y", call.operands());
            Session.this.submit(use, call);
            return call.result().equals(output) ? output : convert(call.result(), output.type());
        }
    }

    @Override
    public void close() {
        if (owner) {
            lifetime().close(() -> {
                shared.holdings().releaseAll();
                shared.kernels().clear();
            });
        }
    }

    @Override
    public String toString() {
        return "context on " + target().name() + ", " + given.name();
    }
}
