package dev.isomer.compiler.call;

import dev.isomer.compiler.gpu.DeviceMemory;
import dev.isomer.compiler.gpu.GpuCall;
import dev.isomer.compiler.gpu.ProgramMemory;
import dev.isomer.compiler.lang.StageArray;
import dev.isomer.compiler.launch.Backing;
import dev.isomer.compiler.launch.Binding;
import dev.isomer.compiler.launch.Executable;
import dev.isomer.compiler.launch.FrameMemory;
import dev.isomer.compiler.launch.Part;
import dev.isomer.compiler.launch.Scratch;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.runtime.Schedule;
import dev.isomer.runtime.TraceEvent;
import dev.isomer.runtime.TraceSink;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/** A call that has passed the launch check. */
public final class Launch {
    private final CompiledKernel kernel;
    private final Executable executable;
    private final Binding binding;
    private final Executable.Prepared prepared;

    Launch(CompiledKernel kernel, Executable executable, Binding binding, Executable.Prepared prepared) {
        this.kernel = kernel;
        this.binding = binding;
        this.executable = executable;
        this.prepared = prepared;
    }

    /**
     * Checks the same call on other memory, which is much quicker than to bind it anew: the proof that its indices are in
     * range depends only on its shapes and scalars.
     *
     * @param memory for each operand, in order
     */
    public Launch at(MemorySegment[] memory) {
        Binding moved = binding.at(memory);
        kernel.check().checkMemory(moved);
        return moved.inPlace != binding.inPlace || kernel.backend().variesWithMemory()
                ? kernel.launch(moved, TraceSink.none())
                : new Launch(kernel, executable, moved, executable.prepare(moved, prepared));
    }

    /** Returns the code that it runs. */
    public Executable executable() {
        return executable;
    }

    /**
     * Returns why {@link #run} on so many workers cannot use the operand at this position where it lies, or null if it can.
     * The caller then binds a copy. {@link #parts} take only memory that has no {@link Backing#obstacle}, and mapped files on a back end that reads them.
     */
    public @Nullable String obstacle(int position, int workers) {
        return prepared.obstacle(binding.operands().get(position), workers);
    }

    /** Runs the kernel on the workers of {@code schedule}. On return the outputs are complete and visible. */
    public void run(Schedule schedule, TraceSink sink) {
        run(schedule, sink, () -> false);
    }

    /** Runs the kernel, and gives up within milliseconds once {@code cancelled} holds. */
    public void run(Schedule schedule, TraceSink sink, BooleanSupplier cancelled) {
        run(schedule, sink, cancelled, null);
    }

    /** Does so with the operands that a device already holds, if the kernel runs on one. */
    public void run(Schedule schedule, TraceSink sink, BooleanSupplier cancelled, @Nullable DeviceMemory context) {
        for (int i = 0; i < binding.operands().size(); i++) {
            // The address of a heap segment is an offset into its array, which code must never take for a pointer.
            if (!binding.operands().get(i).segment().isNative() && obstacle(i, 1) != null) {
                throw new IsomerException(
                        Reason.INVALID_INPUT,
                        kernel.algorithm().name() + ": " + kernel.operandNames().get(i)
                                + " is on the Java heap, where this call cannot reach it");
            }
        }
        long start = sink.enabled() ? System.nanoTime() : 0;
        long blocks;
        try {
            if (context != null && prepared instanceof GpuCall call) {
                slots().forEach(name -> context.download(
                        name,
                        binding.operands()
                                .get(kernel.operandNames().indexOf(name))
                                .segment(),
                        sink));
                checkSlots();
                blocks = call.run(context, sink, cancelled);
            } else {
                checkSlots();
                blocks = prepared.run(schedule, cancelled);
            }
        } catch (IllegalStateException failure) {
            throw explained(failure);
        } catch (InternalError fault) {
            throw unreadable(fault);
        }
        if (sink.enabled()) {
            long nanos = System.nanoTime() - start;
            sink.accept(new TraceEvent.KernelRun(
                    kernel.algorithm().name(),
                    kernel.backend().name(),
                    blocks,
                    start,
                    nanos,
                    TraceEvent.currentWorker()));
        }
    }

    /** Gives a GPU's kernel to its device, and does not wait. The caller checks the slots. */
    public void enqueue(ProgramMemory program, TraceSink sink, BooleanSupplier cancelled) {
        ((GpuCall) prepared).enqueue(program, sink, cancelled);
    }

    /** Returns the names of the operands that {@link #checkSlots} reads. */
    public List<String> slots() {
        List<String> names = new ArrayList<>();
        for (var output : kernel.algorithm().outputs()) {
            StageArray.Scatter scatter = ((StageArray) output).scatter();
            if (scatter != null) {
                names.add(scatter.slots().name());
            }
        }
        return names;
    }

    /** Refuses the slots of a scattered output that are out of range or repeated. They are data, so each run checks. */
    public void checkSlots() {
        kernel.check().checkSlots(binding);
    }

    /** Returns the refusal that names a closed operand, if that is why the JDK threw {@code failure}. */
    public RuntimeException explained(IllegalStateException failure) {
        for (int i = 0; i < binding.operands().size(); i++) {
            if (!binding.operands().get(i).segment().scope().isAlive()) {
                String problem = ": the memory of " + kernel.operandNames().get(i) + " has been closed";
                return new IsomerException(Reason.CLOSED, kernel.algorithm().name() + problem, failure);
            }
        }
        return failure;
    }

    /** Returns the refusal that names the mapped operands. A fault in one is the only cause that is expected. */
    public IsomerException unreadable(InternalError fault) {
        List<String> mapped = new ArrayList<>();
        for (int i = 0; i < binding.operands().size(); i++) {
            if (Backing.of(binding.operands().get(i).segment()) == Backing.MAPPED) {
                mapped.add(kernel.operandNames().get(i));
            }
        }
        if (mapped.isEmpty()) {
            throw fault;
        }
        return new IsomerException(
                Reason.IO,
                kernel.algorithm().name() + ": the file that holds " + String.join(" or ", mapped)
                        + " could not be read or written: it may have shrunk",
                fault);
    }

    /** Returns the bytes of scratch that the workers share. */
    public long launchBytes() {
        return prepared.launchBytes();
    }

    /** Returns the bytes of scratch that each worker needs. */
    public long workerBytes() {
        return prepared.workerBytes();
    }

    /**
     * Returns the phases, to be run in turn with a scratch that is large enough.
     *
     * @param insists whether each takes all the workers that its blocks allow, however little work it is
     */
    public List<Part> parts(int workers, boolean insists, Scratch scratch, FrameMemory memory) {
        return prepared.parts(workers, insists, scratch, memory);
    }
}
