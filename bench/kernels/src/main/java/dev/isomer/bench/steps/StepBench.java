package dev.isomer.bench.steps;

import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.Target;
import dev.isomer.formats.hub.ModelFiles;
import dev.isomer.models.decoder.Checkpoint;
import dev.isomer.models.decoder.Decoder;
import dev.isomer.models.decoder.Sequence;
import dev.isomer.runtime.Schedule;
import dev.isomer.tensor.Context;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.SplittableRandom;
import java.util.stream.Stream;

/**
 * {@code bench/steps}: the time of a step that gives the logits of 1 to 8 rows. The rows are a draft of one text, or a token each of
 * as many texts. The row counts take turns, so that a change in the machine's load meets them all.
 */
public final class StepBench {
    private static final int MOST_ROWS = 8;
    private static final int DEPTH = 64;
    private static final int WARM_ROUNDS = 2;
    private static final int ROUNDS = 9;

    private final Decoder decoder;
    private final SplittableRandom random = new SplittableRandom(0);
    private final List<Sequence> texts = new ArrayList<>();
    private final List<float[]> logits;

    private StepBench(Decoder decoder) {
        this.decoder = decoder;
        this.logits = Stream.generate(() -> new float[decoder.vocabulary()])
                .limit(MOST_ROWS)
                .toList();
        for (int text = 0; text < MOST_ROWS; text++) {
            int[] prompt = ids(DEPTH);
            texts.add(decoder.newSequence(prompt, null));
            decoder.step(List.of(new Decoder.Part(texts.getLast(), prompt, logits.getFirst())));
        }
    }

    /** Takes MODEL [THREADS [TARGET]]. */
    public static void main(String[] args) {
        try (Schedule.Dedicated threads = Schedule.dedicated(args.length > 1 ? Integer.parseInt(args[1]) : 2)) {
            Context.Builder options = Context.builder().schedule(threads);
            try (Context context = (args.length > 2 ? options.target(Target.named(args[2])) : options).build();
                    Checkpoint checkpoint = Checkpoint.open(ModelFiles.locate(args[0], null, (_, _, _) -> {}));
                    Decoder decoder =
                            new Decoder(context, checkpoint, new Decoder.Options(ElementType.F16, DEPTH, 0))) {
                new StepBench(decoder).run();
            }
        }
    }

    private void run() {
        double[][] drafts = new double[MOST_ROWS][ROUNDS];
        double[][] shared = new double[MOST_ROWS][ROUNDS];
        for (int turn = -WARM_ROUNDS; turn < ROUNDS; turn++) {
            int round = Math.max(0, turn);
            for (int rows = 1; rows <= MOST_ROWS; rows++) {
                drafts[rows - 1][round] = draft(rows);
            }
            for (int rows = 1; rows <= MOST_ROWS; rows++) {
                shared[rows - 1][round] = shared(rows);
            }
        }
        System.out.println("rows   one text, ms (× one row)   a text each, ms (× one row)");
        for (int row = 0; row < MOST_ROWS; row++) {
            System.out.printf(
                    Locale.ROOT,
                    "%4d %14.2f (%.2f) %22.2f (%.2f)%n",
                    row + 1,
                    median(drafts[row]),
                    median(drafts[row]) / median(drafts[0]),
                    median(shared[row]),
                    median(shared[row]) / median(shared[0]));
        }
    }

    private double draft(int rows) {
        Sequence text = texts.get(rows - 1);
        int before = text.length();
        double time = milliseconds(List.of(new Decoder.Part(text, ids(rows), logits.subList(0, rows))));
        text.rollBack(before + 1);
        return time;
    }

    private double shared(int rows) {
        List<Decoder.Part> parts = new ArrayList<>();
        for (int row = 0; row < rows; row++) {
            parts.add(new Decoder.Part(texts.get(row), ids(1), logits.get(row)));
        }
        return milliseconds(parts);
    }

    private double milliseconds(List<Decoder.Part> parts) {
        long start = System.nanoTime();
        decoder.step(parts);
        return (double) (System.nanoTime() - start) / 1e6;
    }

    private int[] ids(int count) {
        return random.ints(count, 0, decoder.vocabulary()).toArray();
    }

    private static double median(double[] times) {
        return Arrays.stream(times).sorted().skip(times.length / 2).findFirst().orElseThrow();
    }
}
