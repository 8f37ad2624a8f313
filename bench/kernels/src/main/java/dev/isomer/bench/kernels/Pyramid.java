package dev.isomer.bench.kernels;

import dev.isomer.compiler.Axis;
import dev.isomer.compiler.Expr;
import dev.isomer.compiler.Input;
import dev.isomer.compiler.Source;
import dev.isomer.compiler.Stage;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.IntFunction;

/** A Gaussian pyramid of four halvings. On the way back up, each level is averaged with the enlarged one below it. */
final class Pyramid {
    private static final int LEVELS = 4;

    private Pyramid() {}

    static KernelCase of(Image image) {
        Axis y = Axis.dynamic("y");
        Axis x = Axis.dynamic("x");
        List<Image> narrowed = new ArrayList<>();
        List<Image> levels = new ArrayList<>(List.of(image));
        List<Image> blends = new ArrayList<>();
        for (int level = 0; level < LEVELS; level++) {
            Image fine = levels.getLast();
            narrowed.add(new Image((fine.height + 1) / 2, fine.width));
            levels.add(new Image((fine.height + 1) / 2, (fine.width + 1) / 2));
            blends.add(new Image(fine.height, fine.width));
        }
        blends.add(levels.getLast());
        Runnable plain = () -> {
            for (int level = 0; level < LEVELS; level++) {
                halve(levels.get(level), narrowed.get(level), levels.get(level + 1));
            }
            for (int level = LEVELS - 1; level >= 0; level--) {
                blend(levels.get(level), blends.get(level + 1), blends.get(level));
            }
        };
        return new KernelCase(
                blended(Input.f32("image", y, x), y, x, 0),
                Map.of("image", image.tensor()),
                plain,
                blends.getFirst().tensor());
    }

    private static Expr binomial(IntFunction<Expr> tap) {
        return tap.apply(-1)
                .add(tap.apply(2))
                .add(tap.apply(0).add(tap.apply(1)).mul(3))
                .mul(0.125f);
    }

    private static Stage blended(Source fine, Axis y, Axis x, int level) {
        Axis i = Axis.of("y" + level, y.extent().add(1).div(2));
        Axis j = Axis.of("x" + level, x.extent().add(1).div(2));
        Stage rows = Stage.of(
                "rows" + level,
                List.of(i, x),
                binomial(d -> fine.clampedAt(i.mul(2).add(d), x)));
        Stage half = Stage.of(
                "half" + level,
                List.of(i, j),
                binomial(d -> rows.clampedAt(i, j.mul(2).add(d))));
        Stage coarse = level + 1 == LEVELS ? half : blended(half, i, j, level + 1);
        Expr top = y.sub(1).div(2);
        Expr left = x.sub(1).div(2);
        Expr enlarged = coarse.clampedAt(top, left)
                .add(coarse.clampedAt(top, left.add(1)))
                .add(coarse.clampedAt(top.add(1), left))
                .add(coarse.clampedAt(top.add(1), left.add(1)));
        return Stage.of("blend" + level, List.of(y, x), fine.at(y, x).mul(0.5f).add(enlarged.mul(0.125f)));
    }

    private static void halve(Image fine, Image rows, Image half) {
        for (int i = 0; i < half.height; i++) {
            for (int x = 0; x < fine.width; x++) {
                float outer = fine.clampedAt(2 * i - 1, x) + fine.clampedAt(2 * i + 2, x);
                rows.set(i, x, (outer + 3 * (fine.at(2 * i, x) + fine.clampedAt(2 * i + 1, x))) * 0.125f);
            }
            for (int j = 0; j < half.width; j++) {
                float outer = rows.clampedAt(i, 2 * j - 1) + rows.clampedAt(i, 2 * j + 2);
                half.set(i, j, (outer + 3 * (rows.at(i, 2 * j) + rows.clampedAt(i, 2 * j + 1))) * 0.125f);
            }
        }
    }

    private static void blend(Image fine, Image coarse, Image out) {
        for (int y = 0; y < out.height; y++) {
            for (int x = 0; x < out.width; x++) {
                int top = (y - 1) >> 1;
                int left = (x - 1) >> 1;
                float enlarged = coarse.clampedAt(top, left)
                        + coarse.clampedAt(top, left + 1)
                        + coarse.clampedAt(top + 1, left)
                        + coarse.clampedAt(top + 1, left + 1);
                out.set(y, x, fine.at(y, x) * 0.5f + enlarged * 0.125f);
            }
        }
    }
}
