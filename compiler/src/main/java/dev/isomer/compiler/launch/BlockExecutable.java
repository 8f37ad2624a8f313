package dev.isomer.compiler.launch;

import static dev.isomer.compiler.launch.Arguments.bounded;

import dev.isomer.compiler.ir.Routine;
import dev.isomer.compiler.lang.Definition;
import dev.isomer.compiler.schedule.Nest;
import dev.isomer.compiler.schedule.Nests;
import dev.isomer.runtime.Schedule;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.function.BooleanSupplier;
import java.util.function.ToDoubleFunction;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/** A routine's code as an executable for CPU workers: it works out the arguments, and runs the phases in turn. */
public final class BlockExecutable implements Executable {

    /** The vector operations that make a worker worth its start, which is about a microsecond. */
    private static final double GRAIN = 4000;

    /** Workers look for a cancellation after about so many grains: every few milliseconds. */
    private static final double GRAINS_A_STRETCH = 8192;

    /** The scalar operations between a worker's stops, where it holds up the collector until the next. */
    private static final double PINNED_STRETCH = 1 << 22;

    private final Definition definition;
    private final Routine routine;
    private final Code code;
    private final Backend backend;
    private final List<List<StageWork>> work = new ArrayList<>();

    /** Each phase's work for one call's scalars. The next call most often has the same. */
    @SuppressWarnings("ArrayRecordComponent") // It is never changed.
    private record Estimate(Binding.Sizes sizes, double[] operations) {}

    /**
     * Each phase's work with all that its schedule computes again.
     *
     * @param durations the same with the waits for main memory, through which a worker holds up the collector too
     */
    @SuppressWarnings("ArrayRecordComponent") // It is never changed.
    private record Repeated(double[] operations, double[] durations) {}

    private volatile @Nullable Estimate estimate;

    public BlockExecutable(Nests schedule, Routine routine, Code code, Backend backend) {
        this.definition = schedule.definition();
        this.routine = routine;
        this.code = code;
        this.backend = backend;
        for (Routine.Phase phase : routine.phases()) {
            work.add(new ArrayList<>());
            for (Nest nest : schedule.nests()) {
                Nest root = nest;
                while (root.host() != null && !root.inlined()) {
                    root = Objects.requireNonNull(schedule.owner(root.host()));
                }
                if (root.stage().name().equals(phase.stage())) {
                    work.getLast().add(new StageWork(schedule, nest));
                }
            }
        }
    }

    private BlockExecutable(BlockExecutable other, Code code) {
        this.definition = other.definition;
        this.routine = other.routine;
        this.code = code;
        this.backend = other.backend;
        work.addAll(other.work);
    }

    /** Returns the same with its code inside a wrapper, such as one that times each block. */
    public BlockExecutable wrapped(UnaryOperator<Code> wrapper) {
        return new BlockExecutable(this, wrapper.apply(code));
    }

    @Override
    public byte[] code() {
        return code.bytes();
    }

    @Override
    public Optional<String> handicap() {
        return code.handicap();
    }

    @Override
    public Prepared prepare(Binding binding) {
        try {
            return new Call(binding, null);
        } catch (ArithmeticException overflow) {
            throw Arguments.tooLarge(routine, overflow);
        }
    }

    @Override
    public Prepared prepare(Binding binding, Prepared like) {
        return new Call(binding, (Call) like);
    }

    /** Returns one segment of each scope. */
    private static MemorySegment[] guardsOf(MemorySegment[] operands) {
        MemorySegment[] guards = new MemorySegment[operands.length];
        int count = 0;
        for (MemorySegment operand : operands) {
            int same = 0;
            while (same < count && !guards[same].scope().equals(operand.scope())) {
                same++;
            }
            if (same == count) {
                guards[count++] = operand;
            }
        }
        return count == guards.length ? guards : Arrays.copyOf(guards, count);
    }

    private final class Call implements Prepared {
        private final long[] arguments;
        private final MemorySegment[] operands;
        private final MemorySegment[] guards;
        private final long[] blocks;
        private final Binding binding;
        private final Backing backing;
        private final double[] operations;
        private final long launchBytes;
        private final long workerBytes;

        /** Threads that race to fill this compute the same. */
        private volatile @Nullable Repeated repeated;

        /** @param like a call with the same shapes, strides and scalars, or null */
        Call(Binding binding, @Nullable Call like) {
            this.binding = binding;
            arguments = like == null ? Arguments.of(definition, routine, binding) : like.arguments.clone();
            operands = new MemorySegment[binding.operands().size()];
            for (int i = 0; i < operands.length; i++) {
                operands[i] = binding.operands().get(i).segment();
                arguments[i] = operands[i].address();
            }
            guards = guardsOf(operands);
            backing = Backing.of(operands);
            if (like != null) {
                launchBytes = like.launchBytes;
                workerBytes = like.workerBytes;
                blocks = like.blocks;
                operations = like.operations;
                return;
            }
            blocks = new long[work.size()];
            launchBytes = bounded(routine.launchBytes().evaluate(arguments));
            workerBytes = bounded(routine.workerBytes().evaluate(arguments));
            for (int phase = 0; phase < blocks.length; phase++) {
                blocks[phase] = bounded(routine.phases().get(phase).blocks().evaluate(arguments));
            }
            Estimate last = estimate;
            if (last == null || !last.sizes().equals(binding.sizes())) {
                last = new Estimate(binding.sizes(), perPhase(stage -> stage.operations(binding)));
                estimate = last;
            }
            operations = last.operations();
        }

        private double[] perPhase(ToDoubleFunction<StageWork> measure) {
            double[] all = new double[blocks.length];
            for (int phase = 0; phase < blocks.length; phase++) {
                for (StageWork stage : work.get(phase)) {
                    all[phase] += measure.applyAsDouble(stage);
                }
            }
            return all;
        }

        /** Only a call with arrays, mapped files or confined memory asks, and then for each operand and phase. */
        private Repeated repeated() {
            Repeated known = repeated;
            if (known == null) {
                known = new Repeated(
                        perPhase(stage -> stage.operations(binding) * stage.repeats(binding)),
                        perPhase(stage -> stage.duration(binding) * stage.repeats(binding)));
                repeated = known;
            }
            return known;
        }

        private double grains(int phase) {
            return operations[phase] / backend.lanes() / GRAIN;
        }

        private int members(int phase, int workers) {
            return Math.clamp(Math.min(blocks[phase], (long) grains(phase)), 1, Math.max(1, workers));
        }

        private int mostMembers(int workers) {
            int most = 1;
            for (int phase = 0; phase < blocks.length; phase++) {
                most = Math.max(most, members(phase, workers));
            }
            return most;
        }

        private Phase phase(int phase, Frame frame, int members) {
            double stretches = backing == Backing.HEAP
                    ? repeated().durations()[phase] / PINNED_STRETCH
                    : grains(phase) / GRAINS_A_STRETCH;
            return new Phase(
                    routine.phases().get(phase).stage(), code, frame, phase, blocks[phase], members, (long) stretches);
        }

        private Demand demand() {
            double[] all = repeated().operations();
            double total = 0;
            double largest = 0;
            for (int phase = 0; phase < blocks.length; phase++) {
                total += all[phase];
                largest = Math.max(largest, repeated().durations()[phase] / (double) Math.max(1, blocks[phase]));
            }
            return new Demand(binding.operands(), total, largest);
        }

        @Override
        public @Nullable String obstacle(Operand operand, int workers) {
            MemorySegment memory = operand.segment();
            if (Backing.confined(memory)) {
                // The caller would do all the work.
                boolean usable = mostMembers(workers) == 1 || demand().lighterThanCopying(operand);
                if (!usable || !memory.isAccessibleBy(Thread.currentThread())) {
                    return "its arena is confined to one thread";
                }
            }
            return Backing.of(memory) == Backing.NATIVE ? null : code.obstacle(operand, demand());
        }

        @Override
        public long launchBytes() {
            return launchBytes;
        }

        @Override
        public long workerBytes() {
            return workerBytes;
        }

        @Override
        public List<Part> parts(int workers, boolean insists, Scratch scratch, FrameMemory memory) {
            int[] members = new int[blocks.length];
            boolean alone = true;
            for (int phase = 0; phase < members.length; phase++) {
                members[phase] = insists ? Math.clamp(blocks[phase], 1, workers) : members(phase, workers);
                alone &= members[phase] == 1;
            }
            Frame only =
                    blocks.length > 1 && alone ? Frame.resident(arguments, operands, guards, 1, scratch, memory) : null;
            List<Phase> phases = new ArrayList<>();
            for (int phase = 0; phase < blocks.length; phase++) {
                Frame frame = only != null
                        ? only
                        : Frame.resident(arguments, operands, guards, members[phase], scratch, memory);
                phases.add(phase(phase, frame, members[phase]));
            }
            return only != null ? List.of(new PhasesInTurn(phases)) : List.copyOf(phases);
        }

        @Override
        public long run(Schedule schedule, BooleanSupplier cancelled) {
            Schedule workers = confined() ? Schedule.sequential().withSink(schedule.sink()) : schedule;
            int most = mostMembers(workers.parallelism());
            Frame frame = Frame.take();
            try {
                frame.fill(arguments, operands, guards, backing);
                frame.reserve(backend, most, launchBytes, workerBytes);
                for (int phase = 0; phase < blocks.length; phase++) {
                    new PhaseRun(phase(phase, frame, members(phase, most)), cancelled).run(routine.name(), workers);
                }
            } finally {
                frame.release();
            }
            long total = 0;
            for (long count : blocks) {
                total += count;
            }
            return total;
        }

        private boolean confined() {
            for (MemorySegment guard : guards) {
                if (Backing.confined(guard)) {
                    return true;
                }
            }
            return false;
        }
    }
}
