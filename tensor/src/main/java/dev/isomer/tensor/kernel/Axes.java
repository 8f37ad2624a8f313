package dev.isomer.tensor.kernel;

import dev.isomer.compiler.Axis;
import dev.isomer.compiler.Expr;
import java.util.ArrayList;
import java.util.List;

/** Lists of axes, which stand for shapes in an op's algorithm. */
public final class Axes {
    private Axes() {}

    /** Returns {@code count} dynamic axes, named {@code d0}, {@code d1}, …. */
    public static List<Axis> dynamic(int count) {
        List<Axis> axes = new ArrayList<>();
        for (int d = 0; d < count; d++) {
            axes.add(Axis.dynamic("d" + d));
        }
        return axes;
    }

    public static List<Axis> append(List<Axis> leading, Axis... last) {
        List<Axis> axes = new ArrayList<>(leading);
        axes.addAll(List.of(last));
        return axes;
    }

    public static List<Axis> between(Axis first, List<Axis> middle, Axis... last) {
        List<Axis> axes = append(middle, last);
        axes.addFirst(first);
        return axes;
    }

    public static Expr[] index(List<Axis> leading, Expr... last) {
        List<Expr> index = new ArrayList<>(leading);
        index.addAll(List.of(last));
        return index.toArray(new Expr[0]);
    }
}
