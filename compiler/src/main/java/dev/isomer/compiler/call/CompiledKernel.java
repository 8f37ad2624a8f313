package dev.isomer.compiler.call;

import dev.isomer.compiler.Algorithm;
import dev.isomer.compiler.LoopSchedule;
import dev.isomer.compiler.lang.Array;
import dev.isomer.compiler.lang.Definition;
import dev.isomer.compiler.launch.Backend;
import dev.isomer.compiler.launch.Backing;
import dev.isomer.compiler.launch.Binding;
import dev.isomer.compiler.launch.Executable;
import dev.isomer.compiler.launch.InPlace;
import dev.isomer.compiler.launch.LaunchCheck;
import dev.isomer.compiler.launch.Operand;
import dev.isomer.compiler.schedule.CodeVariant;
import dev.isomer.compiler.schedule.Nests;
import dev.isomer.runtime.TraceEvent;
import dev.isomer.runtime.TraceSink;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;

/** An algorithm compiled under one loop schedule for one back end. Thread-safe; its code is freed with it. */
public final class CompiledKernel {
    private final Nests loops;
    private final Backend backend;
    private final LaunchCheck check;
    private final List<String> operandNames;
    private final Executable executable;

    /** The code for the calls that {@link #executable} does not serve. */
    private final Map<CodeVariant, Executable> variants = new ConcurrentHashMap<>();

    /** Compiles, and tells {@code sink} of it. */
    public CompiledKernel(Algorithm algorithm, LoopSchedule loops, Backend backend, TraceSink sink) {
        long start = System.nanoTime();
        this.loops = ((Nests) loops).appliedTo((Definition) algorithm);
        this.backend = backend;
        this.check = new LaunchCheck((Definition) algorithm);
        List<String> names = new ArrayList<>();
        for (Array operand : this.loops.definition().operands()) {
            names.add(operand.name());
        }
        this.operandNames = List.copyOf(names);
        this.executable = backend.compile(this.loops);
        report(executable, start, sink);
        if (sink.enabled()) {
            executable.downgrades().forEach(sink::accept);
            Optional<String> handicap = executable.handicap();
            if (handicap.isPresent()) {
                sink.accept(new TraceEvent.Downgrade("compiled " + algorithm.name(), "interpreted", handicap.get()));
            }
        }
    }

    private void report(Executable compiled, long start, TraceSink sink) {
        if (sink.enabled()) {
            long nanos = System.nanoTime() - start;
            sink.accept(new TraceEvent.Compilation(
                    algorithm().name(), backend.name(), compiled.code().length, start, nanos));
        }
    }

    public Algorithm algorithm() {
        return loops.definition();
    }

    public LoopSchedule loops() {
        return loops;
    }

    public byte[] code() {
        return executable.code();
    }

    /** Returns the code of the {@linkplain CodeVariant#PLAIN plain} variant. */
    public Executable executable() {
        return executable;
    }

    /** Returns whether the output at one position may be exactly the operand at another. */
    public InPlace inPlace(int output, int operand) {
        return check.inPlace(output, operand);
    }

    /** Returns the names of the inputs, then of the outputs. */
    public List<String> operandNames() {
        return operandNames;
    }

    /** Returns the shape of each output, given by name the shapes of every input and of any of the outputs. */
    public Map<String, long[]> outputShapes(Map<String, long[]> shapes, Map<String, ? extends Number> params) {
        return check.outputShapes(shapes, params);
    }

    /** Returns whether the operand at this position may have these strides. */
    public boolean accepts(int position, long[] shape, long[] strides) {
        var array = loops.definition().operands().get(position);
        return shape.length != array.shape().size() || LaunchCheck.fits(array, shape, strides);
    }

    /** Checks a call, and tells no sink. */
    public Launch bind(List<Operand> operands, Map<String, ? extends Number> params) {
        return bind(operands, params, TraceSink.none());
    }

    /**
     * Checks a call, which can then be run any number of times.
     *
     * @param operands the algorithm's inputs, then its outputs
     * @param sink is told if the call needs a {@link CodeVariant} that has to be compiled
     */
    public Launch bind(List<Operand> operands, Map<String, ? extends Number> params, TraceSink sink) {
        return launch(check.check(operands, params), sink);
    }

    /** Returns the launch of a call that has passed its check. */
    Launch launch(Binding binding, TraceSink sink) {
        Launch launch = launch(binding, binding.variant(false), sink);
        return backend.variesWithMemory() && usesOtherMemory(launch, binding.operands())
                ? launch(binding, binding.variant(true), sink)
                : launch;
    }

    /** Returns whether a launch has arrays or mapped files, and needs a copy of none. */
    private static boolean usesOtherMemory(Launch launch, List<Operand> operands) {
        boolean any = false;
        for (int i = 0; i < operands.size(); i++) {
            if (Backing.of(operands.get(i).segment()) != Backing.NATIVE) {
                if (launch.obstacle(i, 1) != null) {
                    return false;
                }
                any = true;
            }
        }
        return any;
    }

    private Launch launch(Binding binding, CodeVariant variant, TraceSink sink) {
        Executable code = variant.plain() ? executable : variants.get(variant);
        if (code == null) {
            long start = System.nanoTime();
            code = variants.computeIfAbsent(variant, _ -> backend.compile(loops.as(variant)));
            report(code, start, sink);
        }
        return new Launch(this, code, binding, code.prepare(binding));
    }

    Backend backend() {
        return backend;
    }

    LaunchCheck check() {
        return check;
    }
}
