package dev.isomer.compiler.fuzz;

import dev.isomer.compiler.call.CompiledKernel;
import dev.isomer.compiler.lang.Definition;
import dev.isomer.compiler.lang.ParamNode;
import dev.isomer.compiler.launch.Backend;
import dev.isomer.compiler.schedule.Nests;
import dev.isomer.compiler.testing.Targets;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.RangeBody;
import dev.isomer.runtime.Reason;
import dev.isomer.runtime.Schedule;
import dev.isomer.runtime.TraceSink;
import java.lang.foreign.Arena;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;

/** An algorithm, a schedule and the sizes of a call, with the choices that made them. */
record Case(long seed, List<Integer> algorithmTape, List<Integer> scheduleTape, Nests loops, Sizes sizes) {
    /** How one target went wrong. */
    record Failure(Backend target, String what, Throwable cause) {}

    /** Tallies how many workers each region asks for. */
    private record Watched(Schedule inner, Census census) implements Schedule {
        @Override
        public String name() {
            return inner.name();
        }

        @Override
        public int parallelism() {
            return inner.parallelism();
        }

        @Override
        public void forRange(String label, long n, long grain, RangeBody body) {
            census.count("workers " + tasksFor(n, grain));
            inner.forRange(label, n, grain, body);
        }
    }

    static Case of(long seed) {
        return of(seed, Choices.seeded(seed), Choices.seeded(~seed));
    }

    static Case of(long seed, Choices forAlgorithm, Choices forSchedule) {
        Sizes sizes = new Sizes();
        Nests loops = new RandomSchedule(forSchedule, new RandomAlgorithm(forAlgorithm, sizes).build()).build();
        return new Case(seed, forAlgorithm.made(), forSchedule.made(), loops, sizes);
    }

    private Map<String, Number> scalars(boolean extentsToo) {
        Map<String, Number> scalars = new TreeMap<>();
        for (ParamNode param : loops.definition().params()) {
            if (extentsToo || !param.inferred()) {
                scalars.put(param.name(), sizes.get(param));
            }
        }
        return scalars;
    }

    private void launch(Backend target, Operands operands, Schedule workers) {
        new CompiledKernel(loops.definition(), loops, target, TraceSink.none())
                .bind(operands.list(), scalars(false))
                .run(workers, TraceSink.none());
    }

    /** Compares each target with the interpreter. A call that the launch check refuses is only counted. */
    Optional<Failure> check(List<Backend> targets, Schedule workers, Census census) {
        Definition definition = loops.definition();
        try (Arena arena = Arena.ofShared()) {
            Operands operands = new Operands(definition, sizes, seed, arena);
            try {
                launch(Targets.reference(), operands, workers);
            } catch (IsomerException refused) {
                census.count(Census.REFUSED);
                return Optional.empty();
            }
            census.count(loops, sizes);
            List<long[]> expected = operands.takeResults();
            for (Backend target : targets) {
                try {
                    launch(target, operands, new Watched(workers, census));
                } catch (RuntimeException | AssertionError | LinkageError failure) {
                    if (failure instanceof IsomerException refusal
                            && (refusal.reason() == Reason.TOO_LONG || refusal.reason() == Reason.LAUNCH_OVERFLOW)) {
                        census.count(Census.TOO_LONG);
                        continue;
                    }
                    return Optional.of(new Failure(target, failure.toString(), failure));
                }
                Optional<String> difference = operands.difference(expected, operands.takeResults());
                if (difference.isPresent()) {
                    return Optional.of(new Failure(target, difference.get(), null));
                }
            }
            return Optional.empty();
        }
    }

    @Override
    public String toString() {
        return loops.definition() + "with " + scalars(true) + "\n" + loops.stepList() + "\n" + loops;
    }
}
