package dev.isomer.compiler.launch;

import static dev.isomer.compiler.launch.Arguments.bounded;

import dev.isomer.compiler.ir.Routine;
import dev.isomer.compiler.lang.Definition;
import dev.isomer.compiler.schedule.Nest;
import dev.isomer.compiler.schedule.Nests;
import dev.isomer.runtime.Schedule;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SegmentAllocator;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/** A routine's code as an executable for CPU workers: it works out the arguments, and runs the phases in turn. */
public final class BlockExecutable implements Executable {

    /** The vector operations that make a worker worth its start, which is about a microsecond. */
    private static final double GRAIN = 4000;

    private final Definition definition;
    private final Routine routine;
    private final Code code;
    private final Backend backend;
    private final List<List<Work>> work = new ArrayList<>();

    /** Each phase's work for one call's scalars. The next call most often has the same. */
    @SuppressWarnings("ArrayRecordComponent") // It is never changed.
    private record Estimate(Binding.Sizes sizes, long[] grains) {}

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
                while (root.host() != null) {
                    root = Objects.requireNonNull(schedule.owner(root.host()));
                }
                if (root.stage().name().equals(phase.stage())) {
                    work.getLast().add(new Work(nest.stage()));
                }
            }
        }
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
            return new Call(binding);
        } catch (ArithmeticException overflow) {
            throw Arguments.tooLarge(routine, overflow);
        }
    }

    private final class Call implements Prepared {
        private final long[] arguments;
        private final MemorySegment[] operands;
        private final MemorySegment[] guards;
        private final long[] blocks = new long[work.size()];
        private final long[] grains;
        private final long launchBytes;
        private final long workerBytes;

        Call(Binding binding) {
            arguments = Arguments.of(definition, routine, binding);
            operands = new MemorySegment[binding.operands().size()];
            List<MemorySegment> distinct = new ArrayList<>();
            List<MemorySegment.Scope> scopes = new ArrayList<>();
            for (int i = 0; i < operands.length; i++) {
                operands[i] = binding.operands().get(i).segment();

                if (!scopes.contains(operands[i].scope())) {
                    scopes.add(operands[i].scope());
                    distinct.add(operands[i]);
                }
            }
            guards = distinct.toArray(new MemorySegment[0]);
            launchBytes = bounded(routine.launchBytes().evaluate(arguments));
            workerBytes = bounded(routine.workerBytes().evaluate(arguments));
            for (int phase = 0; phase < blocks.length; phase++) {
                blocks[phase] = bounded(routine.phases().get(phase).blocks().evaluate(arguments));
            }
            Estimate last = estimate;
            if (last == null || !last.sizes().equals(binding.sizes())) {
                last = new Estimate(binding.sizes(), grains(binding));
                estimate = last;
            }
            grains = last.grains();
        }

        private long[] grains(Binding binding) {
            long[] all = new long[blocks.length];
            for (int phase = 0; phase < blocks.length; phase++) {
                double operations = 0;
                for (Work stage : blocks[phase] > 1 ? work.get(phase) : List.<Work>of()) {
                    operations += stage.of(binding);
                }
                all[phase] = (long) (operations / backend.lanes() / GRAIN);
            }
            return all;
        }

        private int members(int phase, int workers) {
            return Math.clamp(Math.min(blocks[phase], grains[phase]), 1, Math.max(1, workers));
        }

        private Phase phase(int phase, Frame frame, int members) {
            return new Phase(
                    routine.phases().get(phase).stage(), code, frame, phase, blocks[phase], members, grains[phase]);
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
        public List<Part> parts(int workers, boolean insists, Scratch scratch, SegmentAllocator memory) {
            int[] members = new int[blocks.length];
            Arrays.setAll(members, phase -> insists ? Math.clamp(blocks[phase], 1, workers) : members(phase, workers));
            Frame only = blocks.length > 1 && Arrays.stream(members).allMatch(count -> count == 1)
                    ? Frame.resident(arguments, operands, guards, 1, scratch, memory)
                    : null;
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
            int most = 1;
            for (int phase = 0; phase < blocks.length; phase++) {
                most = Math.max(most, members(phase, schedule.parallelism()));
            }
            Frame frame = Frame.take();
            try {
                frame.fill(arguments, operands, guards);
                frame.reserve(backend, most, launchBytes, workerBytes);
                long total = 0;
                for (int phase = 0; phase < blocks.length; phase++) {
                    new PhaseRun(phase(phase, frame, members(phase, most)), cancelled).run(routine.name(), schedule);
                    total += blocks[phase];
                }
                return total;
            } finally {
                frame.release();
            }
        }
    }
}
