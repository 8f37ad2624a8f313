package dev.isomer.models.encoder;

import dev.isomer.runtime.Schedule;
import dev.isomer.tensor.Context;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import java.util.function.IntFunction;
import java.util.stream.IntStream;

/** Runs texts through an encoder and a head, in steps of like lengths, which concurrent calls share. Thread-safe. */
public final class Batcher {
    private static final int TEXTS_A_TASK = 16;

    /** With so many steps for each worker, the wait for the last one costs less than sharing every step would. */
    private static final int STEPS_A_WORKER = 6;

    /** The longest text whose schedules a saved model holds. */
    private static final int PLANNED_TOKENS = 512;

    private final Context context;
    private final Encoder encoder;
    private final Head head;
    private final int batch;
    private final int maxTokens;
    private final Resources resources;

    /** Where all workers share each step. */
    private final SharedLane shared;

    /** A lane for each worker by itself, from the first call that has enough steps. Guarded by this. */
    private final List<SharedLane> own = new ArrayList<>();

    Batcher(Context context, Encoder encoder, Head head, int batch, int maxTokens, Resources resources) {
        this.context = context;
        this.encoder = encoder;
        this.head = head;
        this.batch = batch;
        this.maxTokens = maxTokens;
        this.resources = resources;
        shared = lane(context);
    }

    /** Returns a batcher with the same weights, on another schedule, whose workspaces are among other resources. */
    public Batcher fork(Schedule schedule, Resources others) {
        return new Batcher(context.withSchedule(schedule), encoder, head, batch, maxTokens, others);
    }

    /** Returns the context in which it runs. */
    public Context context() {
        return context;
    }

    private StepLimits limits(int workers) {
        return StepLimits.of(encoder, batch, workers);
    }

    private SharedLane lane(Context view) {
        StepLimits limits = limits(view.schedule().parallelism());
        int texts = limits.mostTexts();
        Lane lane = encoder.lane(view, head, texts, Math.clamp(limits.mostTokens(), maxTokens, texts * maxTokens));
        resources.add(lane::close);
        return new SharedLane(lane::run, head, limits);
    }

    private synchronized SharedLane ownLane(int worker) {
        while (own.size() <= worker) {
            own.add(lane(context.withSchedule(Schedule.sequential().withSink(context.sink()))));
        }
        return own.get(worker);
    }

    /** One text of each of several lengths plans the kernels that a first call is likely to need. */
    void planUsualSteps() {
        for (int tokens = 2; tokens <= Math.min(maxTokens, PLANNED_TOKENS); tokens += Math.ceilDiv(tokens, 2)) {
            var _ = run(List.of(new Tokens(new int[tokens])), () -> {});
        }
    }

    /**
     * Tokenizes so many texts on the workers, and returns the results in order.
     *
     * @param check is run before each text, on any worker, and may throw to end the call
     */
    public <T> List<T> tokenize(int texts, Runnable check, IntFunction<T> tokenizer) {
        List<T> all = new ArrayList<>(Collections.nCopies(texts, null));
        context.schedule().forEach("tokenize", texts, TEXTS_A_TASK, index -> {
            check.run();
            all.set((int) index, tokenizer.apply((int) index));
        });
        return all;
    }

    /**
     * Returns the head's rows for each text, end to end. A text of no tokens gets zeros.
     *
     * @param check is run before each step, on any thread, and may throw to end the call
     */
    public float[][] run(List<Tokens> texts, Runnable check) {
        List<Integer> order = IntStream.range(0, texts.size())
                .filter(i -> texts.get(i).length() > 0)
                .boxed()
                .sorted(Comparator.comparingInt(i -> -texts.get(i).length()))
                .toList();
        List<Tokens> sorted = order.stream().map(texts::get).toList();
        int workers = context.schedule().parallelism();
        List<Step> small = limits(1).split(sorted);
        // Under a cap, further workspaces could refuse a call that one workspace serves.
        boolean apart =
                workers > 1 && small.size() >= STEPS_A_WORKER * workers && context.memoryLimit() == Long.MAX_VALUE;
        List<Step> steps = apart ? small : limits(workers).split(sorted);

        float[][] results = new float[texts.size()][];
        int done = 0;
        for (float[][] step : run(steps, apart, check)) {
            for (float[] rows : step) {
                results[order.get(done++)] = rows;
            }
        }
        Arrays.setAll(
                results, i -> texts.get(i).length() > 0 ? results[i] : new float[head.perToken() ? 0 : head.width()]);
        return results;
    }

    /** Workers that take whole steps {@code apart} do not wait for one another's kernels, nor while one of them plans. */
    private float[][][] run(List<Step> steps, boolean apart, Runnable check) {
        float[][][] rows = new float[steps.size()][][];
        AtomicInteger next = new AtomicInteger();
        Consumer<SharedLane> work = lane -> {
            try {
                for (int s = next.getAndIncrement(); s < rows.length; s = next.getAndIncrement()) {
                    rows[s] = lane.run(steps.get(s), check);
                }
            } finally {
                // After a failure, the other workers stop too.
                next.set(rows.length);
            }
        };
        if (apart) {
            context.schedule()
                    .forRange(
                            "encode",
                            context.schedule().parallelism(),
                            1,
                            (from, _) -> work.accept(ownLane((int) from)));
        } else {
            work.accept(shared);
        }
        return rows;
    }
}
