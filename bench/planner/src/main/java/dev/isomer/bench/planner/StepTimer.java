package dev.isomer.bench.planner;

import dev.isomer.compiler.Target;
import dev.isomer.compiler.launch.Backend;
import dev.isomer.compiler.launch.BlockExecutable;
import dev.isomer.compiler.launch.Code;
import dev.isomer.compiler.launch.Demand;
import dev.isomer.compiler.launch.Frame;
import dev.isomer.compiler.launch.Operand;
import dev.isomer.runtime.RangeBody;
import dev.isomer.runtime.Schedule;
import dev.isomer.runtime.TraceEvent;
import dev.isomer.runtime.TraceSink;
import dev.isomer.runtime.task.Recording;
import dev.isomer.runtime.task.Recording.Execution;
import dev.isomer.tensor.Context;
import java.lang.reflect.Proxy;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Has programs planned and divided for any number of workers, runs them on one thread, and times each block of each kernel. */
final class StepTimer implements TraceSink {
    /** Claims more workers than it has. */
    private record OneThread(int parallelism) implements Schedule {
        @Override
        public String name() {
            return "one thread";
        }

        @Override
        public void forRange(String label, long n, long grain, RangeBody body) {
            int chunks = tasksFor(n, grain);
            Schedule.sequential().forEach(chunks, chunk -> body.run(n * chunk / chunks, n * (chunk + 1) / chunks));
        }
    }

    private final class TimedCode implements Code {
        private final Code code;

        TimedCode(Code code) {
            this.code = code;
        }

        @Override
        public void run(int phase, Frame frame, int worker, int range, long end) {
            // Blocks that nobody shares are timed as one, since the clock costs as much as the smallest do.
            long stride = frame.members() == 1 ? end : 1;
            for (long next = frame.ticket(range); next < end; next += stride) {
                long start = System.nanoTime();
                code.run(phase, frame, worker, range, Math.min(end, next + stride));
                note(start, System.nanoTime());
            }
        }

        @Override
        public byte[] bytes() {
            return code.bytes();
        }

        @Override
        public @Nullable String obstacle(Operand operand, Demand demand) {
            return code.obstacle(operand, demand);
        }
    }

    private final List<TimedStep> steps = new ArrayList<>();

    /** The start and the end of each block since the last step. */
    private long[] readings = new long[1 << 20];

    private int count;
    private long lastStepEnded = System.nanoTime();

    /** Returns a context on the best CPU target, whose runs become {@link #steps}. */
    Context context(int workers) {
        Backend real = (Backend) Target.best();
        Object timed = Proxy.newProxyInstance(
                Backend.class.getClassLoader(), new Class<?>[] {Backend.class}, (_, method, arguments) -> {
                    Object result = method.invoke(real, arguments);
                    return result instanceof BlockExecutable code ? code.wrapped(TimedCode::new) : result;
                });
        return Context.builder()
                .target((Backend) timed)
                .schedule(new OneThread(workers))
                .sink(this)
                .build();
    }

    List<TimedStep> steps() {
        return steps;
    }

    private void note(long start, long end) {
        if (count == readings.length) {
            readings = Arrays.copyOf(readings, 2 * count);
        }
        readings[count++] = start;
        readings[count++] = end;
    }

    @Override
    public void accept(TraceEvent event) {
        if (event instanceof Recording run) {
            steps.add(stepOf(run));
            count = 0;
            lastStepEnded = System.nanoTime();
        }
    }

    /** On one thread, a task's first member does all of its blocks, and the others follow at once and find nothing left. */
    private TimedStep stepOf(Recording run) {
        List<Execution> executions = run.executions();
        List<TimedStep.TimedTask> tasks = new ArrayList<>();
        Map<Execution, Integer> numbers = new HashMap<>();
        int reading = 0;
        for (int first = 0, end; first < executions.size(); first = end) {
            end = first + 1;
            while (end < executions.size() && executions.get(end).block() > 0) {
                end++;
            }
            executions.subList(first, end).forEach(execution -> numbers.put(execution, tasks.size()));
            Execution working = executions.get(first);
            List<Double> blocks = new ArrayList<>();
            long since = working.startNanos();
            for (;
                    reading < count && readings[reading] < working.startNanos() + working.durationNanos();
                    reading += 2) {
                if (readings[reading] >= working.startNanos()) {
                    blocks.add((double) (readings[reading + 1] - since));
                    since = readings[reading + 1];
                }
            }
            tasks.add(new TimedStep.TimedTask(working.task(), end - first, blocks, new ArrayList<>()));
        }
        for (Recording.Dependency edge : run.dependencies()) {
            tasks.get(Objects.requireNonNull(numbers.get(edge.consumer())))
                    .producers()
                    .add(Objects.requireNonNull(numbers.get(edge.producer())));
        }
        return new TimedStep((double) (executions.getFirst().startNanos() - lastStepEnded), tasks);
    }
}
