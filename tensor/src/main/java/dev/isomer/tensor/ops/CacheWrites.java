package dev.isomer.tensor.ops;

import static dev.isomer.tensor.KvCache.PAGE;

import dev.isomer.compiler.Algorithm;
import dev.isomer.compiler.Axis;
import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.Expr;
import dev.isomer.compiler.Input;
import dev.isomer.compiler.Stage;
import dev.isomer.tensor.kernel.KernelCall;
import dev.isomer.tensor.kernel.KernelSpec;
import dev.isomer.tensor.kernel.Layout;
import dev.isomer.tensor.kernel.Site;
import dev.isomer.tensor.memory.View;
import dev.isomer.tensor.sizes.Size;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;

/** The kernels that write {@code [tokens, heads, dim]} to the slots of {@code [page, slot, head, dim]}. */
final class CacheWrites {
    private CacheWrites() {}

    static KernelCall write(View x, View pages, View slots) {
        Write spec = new Write(Layout.of(x, 1), Layout.exactly(pages), pages.shape(3));
        return KernelCall.of(spec, Map.of("x", x, "slots", slots, "y", pages), pages);
    }

    /**
     * Returns one call that rotates the queries and the keys, and writes the keys and the values. Its result is the queries.
     *
     * @param step the queries, the keys and the values
     * @param pages the cache's keys and its values
     * @param angles the cosines and the sines
     */
    static KernelCall rotating(Site site, Rope rope, List<View> step, List<View> pages, View slots, List<View> angles) {
        View queries = site.temporary(step.getFirst().signature().as(ElementType.F32));
        Size pairs = queries.dim(2).div(2);
        UnaryOperator<View> byToken = table -> table.broadcastTo(new Size[] {queries.dim(0), Size.ONE, pairs});
        View q = Rope.paired(step.get(0), rope.neighbours());
        View k = Rope.paired(step.get(1), rope.neighbours());
        View keys = Rope.paired(pages.get(0), false);
        View cos = byToken.apply(angles.get(0));
        View sin = byToken.apply(angles.get(1));
        Map<String, View> operands = Map.of(
                "q",
                q,
                "k",
                k,
                "v",
                step.get(2),
                "cos",
                cos,
                "sin",
                sin,
                "slots",
                slots,
                "queries",
                Rope.paired(queries, false),
                "keys",
                keys,
                "values",
                pages.get(1));
        RotatingWrite spec = new RotatingWrite(
                rope.layout(q),
                rope.layout(k),
                Layout.of(step.get(2), 1),
                Layout.of(cos),
                Layout.of(sin),
                Layout.exactly(keys),
                Layout.exactly(pages.get(1)),
                pairs.value());
        return KernelCall.of(spec, operands, queries);
    }

    private record RotatingWrite(
            Layout q, Layout k, Layout v, Layout cos, Layout sin, Layout keys, Layout values, long pairs)
            implements KernelSpec {
        @Override
        public String label() {
            return "ropeCacheWrite";
        }

        @Override
        public List<String> outputs() {
            return List.of("queries", "keys", "values");
        }

        @Override
        public Algorithm algorithm() {
            Axis t = Axis.dynamic("t");
            Axis g = Axis.dynamic("g");
            Axis h = Axis.dynamic("h");
            Axis half = Axis.of("half", 2);
            Axis i = Axis.of("i", pairs);
            Axis d = Axis.of("d", 2 * pairs);
            List<Axis> table = List.of(t, Axis.of("one", 1), i);
            Expr cosine = cos.input("cos", table).at(t, Expr.of(0), i);
            Expr sine = sin.input("sin", table).at(t, Expr.of(0), i);
            Input slots = Input.i32("slots", t);
            Axis pages = Axis.dynamic("pages");
            Expr query = Rope.rotated(q.input("q", List.of(t, g, half, i)), List.of(t, g), half, i, cosine, sine);
            Expr key = Rope.rotated(k.input("k", List.of(t, h, half, i)), List.of(t, h), half, i, cosine, sine);
            return Algorithm.of(
                    label(),
                    Stage.of("queries", List.of(t, g, half, i), query),
                    Stage.of("keys", List.of(t, h, half, i), key)
                            .storedAs(keys.type())
                            .scattered(t, slots, pages, PAGE)
                            .strided(keys.strideArray()),
                    Stage.of(
                                    "values",
                                    List.of(t, h, d),
                                    v.input("v", List.of(t, h, d)).at(t, h, d))
                            .storedAs(values.type())
                            .scattered(t, slots, pages, PAGE)
                            .strided(values.strideArray()));
        }
    }

    private record Write(Layout x, Layout pages, long dim) implements KernelSpec {
        @Override
        public String label() {
            return "cacheWrite";
        }

        @Override
        public Algorithm algorithm() {
            Axis t = Axis.dynamic("t");
            Axis h = Axis.dynamic("h");
            Axis d = Axis.of("d", dim);
            Stage y = Stage.of(
                            "y",
                            List.of(t, h, d),
                            x.input("x", List.of(t, h, d)).at(t, h, d))
                    .storedAs(pages.type())
                    .scattered(t, Input.i32("slots", t), Axis.dynamic("pages"), PAGE);
            return Algorithm.of("cacheWrite", y.strided(pages.strideArray()));
        }
    }
}
