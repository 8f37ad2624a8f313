package dev.isomer.tensor;

import dev.isomer.compiler.Algorithm;
import dev.isomer.compiler.CostConstants;
import dev.isomer.compiler.LoopSchedule;
import dev.isomer.compiler.Planner;
import dev.isomer.compiler.Target;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.runtime.Schedule;
import dev.isomer.runtime.TraceSink;
import dev.isomer.tensor.exec.Session;
import dev.isomer.tensor.records.TuningFile;
import dev.isomer.tensor.tuning.FileTuner;
import java.io.InputStream;
import java.lang.foreign.Arena;
import java.lang.foreign.SegmentAllocator;
import java.nio.file.Path;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Where ops and kernels run: a schedule, a target, a trace sink and a bounded cache of compiled kernels. None of them
 * changes a bit of any result. Any number of threads may use one context at once.
 */
public sealed interface Context extends Ops, AutoCloseable permits Session {
    /** Returns a context on the best target and {@link Schedule#hardware}. */
    static Context create() {
        return builder().build();
    }

    /** Returns a builder with the defaults of {@link #create}. */
    static Builder builder() {
        return new Builder();
    }

    /** Returns who runs the work. */
    Schedule schedule();

    /** Returns what kernels are compiled for. */
    Target target();

    /** Returns the context's own sink or, if it has none, its schedule's. */
    TraceSink sink();

    /** Returns a view that differs only in its schedule. It shares the kernels and owns nothing, so needs no closing. */
    Context withSchedule(Schedule schedule);

    /**
     * Returns ops that write their result into {@code output}, which must have its shape and type, and return it. The
     * output may have any strides, but must not overlap itself. It may be exactly an operand that the op reads only at the
     * index being written, as in {@code into(x).add(x, y)}; any other overlap is refused.
     */
    Ops into(Tensor output);

    /** Returns ops whose results are allocated in {@code arena}, and freed when it closes. Kernels write a shared arena's in place. */
    Ops in(Arena arena);

    /** Packs a float matrix {@code [outputs, inputs]} into memory that this context owns. */
    Weights pack(Tensor matrix);

    /**
     * Packs quantized weights into memory that this context owns. Only {@link WeightFormat#INT8} rounds them.
     *
     * @param blocks bytes {@code [outputs, bytes of a row]}: each row's blocks, as a GGUF file has them. For {@code INT8} it is a float
     *     matrix {@code [outputs, inputs]}, and for {@link WeightFormat#BYTES} such a matrix of {@code I8} or {@code U8}
     */
    Weights pack(Tensor blocks, WeightFormat format);

    /** Packs float matrices {@code [experts, outputs, inputs]} into memory that this context owns. */
    ExpertWeights packExperts(Tensor matrices);

    /** Packs quantized matrices, which are bytes {@code [experts, outputs, bytes of a row]}, as {@link #pack(Tensor, WeightFormat)} does. */
    ExpertWeights packExperts(Tensor blocks, WeightFormat format);

    /**
     * Packs {@code filters [outputs, channels / groups, taps…]} as {@link #convolve} reads them, into memory that this context
     * owns. They serve each convolution that differs from {@code options} only in its padding and in what follows the sums.
     */
    Weights packFilters(Tensor filters, Convolution options);

    /** Packs them into native memory of the caller's, which closing the weights does not free. */
    Weights packFilters(Tensor filters, Convolution options, SegmentAllocator memory);

    /**
     * Lays weights out in a block of {@link #allocate}, for {@link #pack(Weights, Tensor, int, int)} to fill. A model's many
     * matrices can so share one block, which gets large pages. Closing the weights closes the block.
     *
     * @param offset a multiple of 64, from which they take {@link Weights#bytes}
     */
    Weights reserve(MemoryBlock block, long offset, WeightFormat format, long outputs, long inputs);

    /** Lays experts out as {@link #reserve} does, in {@link ExpertWeights#bytes}. Each {@link ExpertWeights#expert} is filled by itself. */
    ExpertWeights reserveExperts(
            MemoryBlock block, long offset, WeightFormat format, int experts, long outputs, long inputs);

    /**
     * Fills one of {@code parts} near-equal parts of reserved weights, on the caller's thread. Threads may fill different parts at once.
     *
     * @param stored a float matrix of the weights' shape and format, or what {@link #pack(Tensor, WeightFormat)} takes
     */
    void pack(Weights weights, Tensor stored, int part, int parts);

    /**
     * Returns memory for constants. What a kernel has read of it must not change, since a GPU keeps its copy.
     *
     * @param purpose what an error calls it
     */
    MemoryBlock allocate(String purpose, long bytes);

    /** Returns memory for the states of programs. On a GPU it stays on the device, so the host does not see what they write. */
    MemoryBlock allocateState(String purpose, long bytes);

    /** Does work that uses this context's memory. Closing the context waits for it, and a closed one refuses it. */
    void keepOpen(Runnable work);

    /** Returns the planner that this context uses: for its target, workers, budget and cost constants. */
    Planner planner();

    /** Compiles an algorithm under the planner's schedule. A call with other extents may compile another, which the kernel then describes. */
    Kernel compile(Algorithm algorithm);

    /** Compiles an algorithm under a schedule, which may have been written for any algorithm with the same loops. */
    Kernel compile(Algorithm algorithm, LoopSchedule loops);

    /** Plans a graph. The program's workspace counts towards {@link #memoryInUse} until it or this context closes. */
    default Program compile(Graph graph) {
        return compile(graph, Hints.none());
    }

    /** Plans a graph with hints. */
    default Program compile(Graph graph, Hints hints) {
        return compile(graph, hints, Long.MAX_VALUE);
    }

    /**
     * Plans a graph whose {@link Program#workspaceBytes} never exceeds {@code workspaceBudget}. A kernel whose packing does
     * not fit runs direct, as a downgrade. If nothing fits, the refusal says how many bytes would.
     */
    Program compile(Graph graph, Hints hints, long workspaceBudget);

    /** Returns what times this context's kernels, and keeps the winners in {@code file} for {@link Builder#tuning(Path)}. */
    default Tuner tuner(Path file) {
        return new FileTuner((Session) this, file);
    }

    /** Runs a kernel that has no parameters, as {@link #run(Kernel, Map, Map)} does. */
    default Map<String, Tensor> run(Kernel kernel, Map<String, Tensor> tensors) {
        return run(kernel, tensors, Map.of());
    }

    /**
     * Runs a kernel, after checking that it stays inside its tensors.
     *
     * @param tensors every input by name, and any output that is to be written rather than allocated. An output may be
     *     exactly an input that is read only at the index being written
     * @param params every scalar parameter by name
     * @return the outputs by name
     */
    Map<String, Tensor> run(Kernel kernel, Map<String, Tensor> tensors, Map<String, ? extends Number> params);

    /** Returns the bytes that this context owns: packed weights, and its models' caches and workspaces. */
    long memoryInUse();

    /** Returns the cap on {@link #memoryInUse}, which is {@link Long#MAX_VALUE} where there is none. */
    long memoryLimit();

    /** Cancels and awaits running calls, then frees what the context owns. It closes no schedule, and is idempotent. */
    @Override
    void close();

    /** The options of a context. */
    final class Builder {
        private @Nullable Schedule schedule;
        private @Nullable Target target;
        private TraceSink sink = TraceSink.none();
        private boolean strict;
        private long memoryLimit = Long.MAX_VALUE;

        private long workspaceBudget = Long.MAX_VALUE;
        private @Nullable CostConstants costs;
        private @Nullable TuningFile tuning;

        private Builder() {}

        /** Sets who runs the work. */
        public Builder schedule(Schedule workers) {
            schedule = workers;
            return this;
        }

        /** Sets what kernels are compiled for. */
        public Builder target(Target backEnd) {
            target = backEnd;
            return this;
        }

        /** Sets the sink, which wins over one that is attached to the schedule. */
        public Builder sink(TraceSink events) {
            sink = events;
            return this;
        }

        /** Makes every downgrade an error. */
        public Builder strict() {
            strict = true;
            return this;
        }

        /** Caps {@link Context#memoryInUse}. */
        public Builder memoryLimit(long bytes) {
            if (bytes < 0) {
                throw new IsomerException(Reason.INVALID_INPUT, "the memory limit " + bytes + " is negative");
            }
            memoryLimit = bytes;
            return this;
        }

        /** Limits the workspace of each planned kernel. Where packing does not fit, the kernel runs direct, as a downgrade. */
        public Builder workspaceBudget(long bytes) {
            if (bytes < 0) {
                throw new IsomerException(Reason.INVALID_INPUT, "the workspace budget " + bytes + " is negative");
            }
            workspaceBudget = bytes;
            return this;
        }

        /** Sets what the planner assumes of the machine. The default is the tuning file's, or {@link CostConstants#detected}. */
        public Builder costs(CostConstants constants) {
            costs = constants;
            return this;
        }

        /**
         * Reads a file that a {@link Tuner} wrote, and uses its records and cost constants for this CPU and target. A file
         * that cannot be opened is refused. One that is damaged or of another version is skipped as a downgrade, as is a
         * stale or damaged record.
         */
        public Builder tuning(Path file) {
            tuning = TuningFile.read(file);
            return this;
        }

        /** Reads a tuning file to the end of a stream, such as a class-path resource, and leaves the stream open. */
        public Builder tuning(@Nullable InputStream file) {
            if (file == null) {
                throw new IsomerException(
                        Reason.INVALID_INPUT,
                        "the tuning file's stream is null, as it is for a resource that does not exist");
            }
            tuning = TuningFile.read(file, "the tuning file");
            return this;
        }

        /** Returns the context, or refuses a target that cannot run here. */
        public Context build() {
            return Session.open(
                    schedule == null ? Schedule.hardware() : schedule,
                    target,
                    sink,
                    strict,
                    memoryLimit,
                    workspaceBudget,
                    costs,
                    tuning);
        }
    }
}
