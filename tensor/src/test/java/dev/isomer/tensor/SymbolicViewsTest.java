package dev.isomer.tensor;

import static dev.isomer.compiler.ElementType.F32;
import static dev.isomer.tensor.Samples.random;
import static org.assertj.core.api.Assertions.assertThat;

import dev.isomer.tensor.memory.View;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.function.Function;
import org.junit.jupiter.api.Test;

/** Random graphs of views and ops on two symbolic dimensions, against the same ops one by one. */
class SymbolicViewsTest {
    private static final long[][] SIZES = {{3, 2}, {1, 1}, {0, 3}, {5, 1}, {1, 4}, {2, 0}, {5, 5}, {2, 2}, {0, 0}};

    /** Every value has three dimensions, and every step is legal at all sizes. */
    private static Tensor step(Ops ops, SplittableRandom random, Tensor x) {
        int d = random.nextInt(3);
        Dim extent = x.dim(d);
        Dim one = Dim.of(1);
        return switch (random.nextInt(10)) {
            case 0 -> x.transpose(d, (d + 1) % 3);
            case 1 -> x.slice(d, extent.min(one), extent);
            case 2 -> x.slice(d, Dim.of(0), extent.plus(1).div(2));
            case 3 -> reshape(x, List.of(x.dim(0).times(x.dim(1)), one, x.dim(2)));
            case 4 -> reshape(x, List.of(x.dim(1), x.dim(2), x.dim(0)));
            case 5 ->
                reshape(x, List.of(one, x.dim(0), x.dim(1).times(x.dim(2))))
                        .broadcastTo(List.of(Dim.of(2), x.dim(0), x.dim(1).times(x.dim(2))));
            case 6 -> ops.subtract(x, x.slice(d, Dim.of(0), extent.min(one)));
            case 7 -> ops.add(x.slice(d, Dim.of(0), extent.div(2)), x.slice(d, extent.minus(extent.div(2)), extent));
            case 8 -> random.nextInt(4) == 0 ? ops.matmul(x, x.transpose(1, 2)) : x.permute(2, 0, 1);
            default -> ops.add(x, x);
        };
    }

    /** A graph copies where it must, and elsewhere the caller does. */
    private static Tensor reshape(Tensor x, List<Dim> shape) {
        return (x instanceof View ? Tensor.copyOf(x) : x).reshape(shape);
    }

    private static Tensor steps(Ops ops, int seed, Tensor input) {
        SplittableRandom random = new SplittableRandom(seed);
        Tensor x = input;
        for (int i = 0; i < 6; i++) {
            x = step(ops, random, x);
        }
        return x;
    }

    @Test
    void aPlanGivesTheBitsOfItsOpsAtEverySize() {
        try (Context context = Context.create()) {
            for (int seed = 0; seed < 60; seed++) {
                int fixed = seed;
                Function<String, Dim> dim = name -> fixed % 2 == 0 ? Dim.named(name) : Dim.upTo(name, 5);
                Graph graph = Graph.builder("views")
                        .input("x", F32, dim.apply("m"), dim.apply("n"), Dim.of(4))
                        .define(g -> g.output("y", steps(g, fixed, g.input("x"))));
                try (Program program = context.compile(graph)) {
                    // Each seed is planned for another of the sizes.
                    for (int i = 0; i < SIZES.length; i++) {
                        long[] size = SIZES[(i + seed / 2) % SIZES.length];
                        Tensor x = random(seed, size[0], size[1], 4);
                        Tensor y = program.run(Map.of("x", x)).get("y");
                        Tensor expected = steps(context, seed, x);
                        assertThat(y + y.digest()).as("seed %d at %s", seed, x).isEqualTo(expected + expected.digest());
                    }
                }
            }
        }
    }
}
