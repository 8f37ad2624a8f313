package dev.isomer.compiler.gpu;

import dev.isomer.compiler.ir.Routine;
import dev.isomer.compiler.lang.Definition;
import dev.isomer.compiler.lang.StageArray;
import dev.isomer.compiler.launch.Arguments;
import dev.isomer.compiler.launch.Executable;
import dev.isomer.compiler.launch.Operand;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.runtime.Schedule;
import dev.isomer.runtime.TraceSink;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.BooleanSupplier;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/** One call's launches, checked against the device's limits. */
public final class GpuCall implements Executable.Prepared {
    /** The scratch that the blocks of one launch may take, unless one block needs more. */
    private static final long SCRATCH_BYTES = 256L << 20;

    /** One phase, in launches of {@code atOnce} blocks. */
    @SuppressWarnings("ArrayRecordComponent") // Never compared.
    private record Grid(
            int phase,
            Signature signature,
            long blocks,
            long atOnce,
            int[] threads,
            long blockBytes,
            long workerBytes) {
        long scratchBytes() {
            return atOnce * (blockBytes + (long) threads[0] * threads[1] * threads[2] * workerBytes);
        }
    }

    private final Device device;
    private final Device.Kernels kernels;
    private final List<Operand> operands;
    private final Definition definition;
    private final long[] arguments;
    private final long launchBytes;
    private final List<Grid> grids = new ArrayList<>();

    GpuCall(
            Device device,
            Device.Kernels kernels,
            Routine routine,
            List<GpuExecutable.PhaseShape> phases,
            List<Operand> operands,
            Definition definition,
            long[] arguments) {
        this.device = device;
        this.kernels = kernels;
        this.operands = operands;
        this.definition = definition;
        this.arguments = arguments;
        launchBytes = Arguments.bounded(routine.launchBytes().evaluate(arguments));
        for (int number = 0; number < phases.size(); number++) {
            GpuExecutable.PhaseShape shape = phases.get(number);
            long blocks = Arguments.bounded(shape.phase().blocks().evaluate(arguments));
            long[] sides = shape.phase().threads().stream()
                    .mapToLong(side -> side.evaluate(arguments))
                    .toArray();
            long threads = Math.multiplyExact(Math.multiplyExact(sides[0], sides[1]), sides[2]);
            if (blocks == 0 || threads == 0) {
                continue;
            }
            requireFit(routine.name(), number, blocks, sides, threads);
            long blockBytes = shape.blockScratch()
                    ? Arguments.bounded(routine.blockBytes().evaluate(arguments))
                    : 0;
            long workerBytes = shape.workerScratch()
                    ? Arguments.bounded(routine.workerBytes().evaluate(arguments))
                    : 0;
            long each = Arguments.bounded(blockBytes + threads * workerBytes);
            long atOnce = Math.clamp(
                    each == 0 ? blocks : SCRATCH_BYTES / each,
                    1,
                    Math.min(blocks, device.limits().blocks()));
            grids.add(new Grid(
                    number,
                    shape.signature(),
                    blocks,
                    atOnce,
                    Arrays.stream(sides).mapToInt(Math::toIntExact).toArray(),
                    blockBytes,
                    workerBytes));
        }
    }

    private void requireFit(String kernel, int phase, long blocks, long[] sides, long threads) {
        Device.Limits limits = device.limits();
        int most = Math.min(limits.threads(), kernels.threads(phase));
        if (threads > most
                || IntStream.range(0, sides.length)
                        .anyMatch(d -> sides[d] > limits.sides().get(d))) {
            throw new IsomerException(
                    Reason.LAUNCH_OVERFLOW,
                    kernel + ": a block would have " + Arrays.toString(sides) + " threads, but " + device.name()
                            + " allows this kernel " + most + " in all, and " + limits.sides()
                            + " along X, Y and Z. Bind smaller tiles to threads.");
        } else if (blocks > Integer.MAX_VALUE) {
            throw new IsomerException(
                    Reason.LAUNCH_OVERFLOW,
                    kernel + ": the grid would have " + blocks
                            + " blocks, and the limit is 2147483647. Bind larger tiles to blocks.");
        }
    }

    /** Returns all the device memory that it needs for scratch. */
    @Override
    public long launchBytes() {
        return launchBytes + grids.stream().mapToLong(Grid::scratchBytes).max().orElse(0);
    }

    /**
     * Gives the device every launch, and does not wait.
     *
     * @param buffers those of the operands, and then the scratch
     * @param offsets where each operand starts in its buffer
     */
    private void start(List<Device.Memory> buffers, long[] offsets, BooleanSupplier cancelled) {
        for (Grid grid : grids) {
            long[] extras = {
                0, launchBytes, grid.blockBytes(), launchBytes + grid.atOnce() * grid.blockBytes(), grid.workerBytes()
            };
            long[] scalars = LongStream.concat(
                            Arrays.stream(extras),
                            grid.signature().slots().stream()
                                    .mapToLong(slot -> slot < offsets.length ? offsets[slot] : arguments[slot]))
                    .toArray();
            for (long first = 0; first < grid.blocks(); first += grid.atOnce()) {
                if (cancelled.getAsBoolean()) {
                    throw new IsomerException(
                            Reason.CANCELLED,
                            "the kernel was cancelled: its caller was interrupted, or its owner was closed while it ran");
                }
                scalars[0] = first;
                kernels.launch(
                        grid.phase(), Math.min(grid.atOnce(), grid.blocks() - first), grid.threads(), buffers, scalars);
            }
        }
    }

    /** Gives the device every launch, and does not wait. Outputs must be twinned; an input that the context does not own is a constant. */
    public void enqueue(ProgramMemory program, TraceSink sink, BooleanSupplier cancelled) {
        DeviceTransfers transfers = new DeviceTransfers(device, sink);
        synchronized (program.context) {
            Device.Memory scratch = program.scratch(launchBytes());
            start(scratch, i -> resident(i, program.context, program.constants, transfers), cancelled);
        }
        transfers.report();
    }

    @Override
    public long run(Schedule schedule, BooleanSupplier cancelled) {
        return run(new DeviceMemory(device), TraceSink.none(), cancelled);
    }

    /** Runs to the end, with copies of the operands that are not resident, and returns the number of blocks. */
    public long run(DeviceMemory context, TraceSink sink, BooleanSupplier cancelled) {
        DeviceTransfers transfers = new DeviceTransfers(device, sink);
        Map<Integer, Device.Memory> copies = new TreeMap<>();
        try (Device.Memory scratch = device.allocate(launchBytes())) {
            for (int i = 0; i < operands.size(); i++) {
                MemorySegment memory = memory(i);
                boolean resident = context.twinned(memory) != null || (!isOutput(i) && context.fixed(memory) != null);
                // A scatter leaves most of its output as it was.
                boolean overwritten =
                        isOutput(i) && ((StageArray) definition.operands().get(i)).scatter() == null;
                if (!resident && memory.byteSize() > 0) {
                    copies.put(i, overwritten ? device.allocate(memory.byteSize()) : transfers.upload(name(i), memory));
                }
            }
            synchronized (context) {
                start(
                        scratch,
                        i -> copies.containsKey(i)
                                ? new DeviceMemory.Location(copies.get(i), 0)
                                : resident(i, context, null, transfers),
                        cancelled);
            }
            // A failed launch must leave the caller's outputs alone.
            device.finish();
            copies.forEach((i, copy) -> {
                if (isOutput(i)) {
                    transfers.read(name(i), copy, operands.get(i));
                }
            });
        } finally {
            copies.values().forEach(Device.Memory::close);
        }
        transfers.report();
        return grids.stream().mapToLong(Grid::blocks).sum();
    }

    private boolean isOutput(int operand) {
        return operand >= definition.inputs().size();
    }

    private String name(int operand) {
        return definition.operands().get(operand).name();
    }

    private MemorySegment memory(int operand) {
        return operands.get(operand).segment().asSlice(0, operands.get(operand).span());
    }

    /** Returns where an operand lies on the device, and sends it there if it is fixed or a constant and this is its first use. */
    private DeviceMemory.Location resident(
            int operand, DeviceMemory context, @Nullable Copies constants, DeviceTransfers transfers) {
        MemorySegment memory = memory(operand);
        DeviceMemory.Location twin = context.twinned(memory);
        if (twin != null) {
            return twin;
        }
        Copies fixed = context.fixed(memory);
        Copies copies = fixed == null ? constants : fixed;
        if (copies == null || isOutput(operand)) {
            throw new IsomerException(
                    Reason.UNSUPPORTED,
                    definition.name() + ": " + name(operand) + " lies in memory that the context does not keep on "
                            + device.name());
        }
        return new DeviceMemory.Location(copies.of(memory, () -> transfers.upload(name(operand), memory)), 0);
    }

    private void start(Device.Memory scratch, IntFunction<DeviceMemory.Location> locations, BooleanSupplier cancelled) {
        List<Device.Memory> buffers = new ArrayList<>();
        long[] offsets = new long[operands.size()];
        for (int i = 0; i < offsets.length; i++) {
            if (!operands.get(i).segment().scope().isAlive()) {
                // As the JDK does for a CPU's kernel. The launch turns it into a refusal.
                throw new IllegalStateException(name(i) + " is closed");
            }
            DeviceMemory.Location location =
                    operands.get(i).span() == 0 ? new DeviceMemory.Location(scratch, 0) : locations.apply(i);
            buffers.add(location.buffer());
            offsets[i] = location.offset();
        }
        buffers.add(scratch);
        start(buffers, offsets, cancelled);
    }
}
