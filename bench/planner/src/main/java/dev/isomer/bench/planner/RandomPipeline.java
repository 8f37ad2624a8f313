package dev.isomer.bench.planner;

import dev.isomer.compiler.Algorithm;
import dev.isomer.compiler.Axis;
import dev.isomer.compiler.Expr;
import dev.isomer.compiler.Functions;
import dev.isomer.compiler.Input;
import dev.isomer.compiler.LoopLimits;
import dev.isomer.compiler.LoopSchedule;
import dev.isomer.compiler.Range;
import dev.isomer.compiler.Source;
import dev.isomer.compiler.Stage;
import dev.isomer.tensor.Tensor;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.SplittableRandom;

/** A seeded image pipeline of up to 12 stages: stencils with every kind of border, resampling, far reads and reductions. */
final class RandomPipeline {
    private static final int MOST_STAGES = 12;
    private static final int LEVELS = 3;

    /** An image whose sides have been halved {@code level} times. */
    private record Image(Source source, int level) {}

    private final Random random;
    private final List<Axis> rows = new ArrayList<>();
    private final List<Axis> columns = new ArrayList<>();
    private final List<Image> images = new ArrayList<>();
    private final List<Stage> stages = new ArrayList<>();

    /** The name of each stage's last axis, by the stage's. */
    private final Map<String, String> lastAxes = new LinkedHashMap<>();

    private final Algorithm algorithm;

    /** Reads a square input named {@code image}, whose axes {@code y} and {@code x} are dynamic for an odd seed. */
    RandomPipeline(int seed, int side) {
        random = new Random(new SplittableRandom(seed).nextLong());
        rows.add(seed % 2 == 1 ? Axis.dynamic("y") : Axis.of("y", side));
        columns.add(seed % 2 == 1 ? Axis.dynamic("x") : Axis.of("x", side));
        for (int level = 1; level < LEVELS; level++) {
            rows.add(Axis.of("y" + level, rows.getLast().extent().add(1).div(2)));
            columns.add(Axis.of("x" + level, columns.getLast().extent().add(1).div(2)));
        }
        images.add(new Image(Input.f32("image", rows.getFirst(), columns.getFirst()), 0));
        for (int count = 1 + random.nextInt(MOST_STAGES); stages.size() < count; ) {
            grow(count - stages.size());
        }
        algorithm = Algorithm.of("pipeline" + seed, stages.getLast());
    }

    Algorithm algorithm() {
        return algorithm;
    }

    /** Returns the schedule that computes each stage whole, in vectors along its last axis. */
    LoopSchedule wholeAndVectorized() {
        LoopSchedule loops = LoopSchedule.of(algorithm, LoopLimits.highest());
        for (Map.Entry<String, String> stage : lastAxes.entrySet()) {
            boolean last = stage.getKey().equals(stages.getLast().name());
            String loop = (last ? "" : stage.getKey() + ".") + stage.getValue();
            loops = loops.tile(loop, 32).vectorize(loop + "_lane", 16);
        }
        return loops;
    }

    private Stage stage(List<Axis> axes, Expr value) {
        Stage stage = Stage.of("s" + stages.size(), axes, value);
        stages.add(stage);
        lastAxes.put(stage.name(), axes.getLast().name());
        return stage;
    }

    /** Adds an image that reads the last one, and often an earlier one too. */
    private void grow(int room) {
        Image last = images.getLast();
        int level =
                random.nextInt(5) == 0 ? Math.clamp(last.level() + random.nextInt(3) - 1, 0, LEVELS - 1) : last.level();
        Axis y = rows.get(level);
        Axis x = columns.get(level);
        Expr value = level == last.level() ? filter(last.source(), y, x, room) : resampled(last, level);
        if (random.nextInt(3) == 0) {
            value = value.add(resampled(images.get(random.nextInt(images.size())), level))
                    .mul(0.5f);
        }
        images.add(new Image(stage(List.of(y, x), value), level));
    }

    private Expr resampled(Image image, int level) {
        Axis y = rows.get(level);
        Axis x = columns.get(level);
        int factor = 1 << Math.abs(level - image.level());
        Source source = image.source();
        if (level == image.level()) {
            return source.at(y, x);
        }
        return level < image.level()
                ? source.clampedAt(y.div(factor), x.div(factor))
                : source.clampedAt(y.mul(factor), x.mul(factor))
                        .max(source.clampedAt(
                                y.mul(factor).add(1), x.mul(factor).add(1)));
    }

    private Expr filter(Source source, Axis y, Axis x, int room) {
        Expr here = source.at(y, x);
        return switch (random.nextInt(room > 1 ? 10 : 9)) {
            case 0 -> here.mul(here).add(1f).sqrt();
            case 1 -> Functions.tanh(here);
            case 2 -> here.sub(bordered(source, y, x, random.nextInt(3), random.nextInt(200), -random.nextInt(200)));
            case 3 ->
                here.max(
                        random.nextBoolean()
                                ? source.clampedAt(x, y)
                                : source.at(y, x.extent().sub(1).sub(x)));
            case 4 -> {
                Axis tap = Axis.of("tap", 3 + 2 * random.nextInt(4));
                Expr term = random.nextBoolean()
                        ? source.clampedAt(y, x.add(tap).sub(2))
                        : source.clampedAt(y.add(tap).sub(2), x);
                yield Range.of(tap).fold(Expr.of(0f), sum -> sum.add(term)).mul(0.125f);
            }
            case 9 -> {
                Stage peak = stage(List.of(y), Range.of(x).fold(Expr.of(0f), most -> most.max(here)));
                yield here.sub(peak.at(y));
            }
            default -> {
                int border = random.nextInt(3);
                Expr sum = here;
                for (int taps = 1 + random.nextInt(8); taps > 0; taps--) {
                    sum = sum.add(bordered(source, y, x, border, random.nextInt(5) - 2, random.nextInt(5) - 2));
                }
                yield sum.mul(0.25f);
            }
        };
    }

    private static Expr bordered(Source source, Axis y, Axis x, int border, int down, int across) {
        return switch (border) {
            case 0 -> source.clampedAt(y.add(down), x.add(across));
            case 1 -> source.atOr(Expr.of(0f), y.add(down), x.add(across));
            default -> source.at(y.add(down).mod(y.extent()), x.add(across).mod(x.extent()));
        };
    }

    /** Returns an input with values from 0 up to 1. */
    static Map<String, Tensor> input(int side) {
        Random random = new Random(side);
        float[] values = new float[side * side];
        for (int i = 0; i < values.length; i++) {
            values[i] = random.nextFloat();
        }
        return Map.of("image", Tensor.copyOf(values, side, side));
    }
}
