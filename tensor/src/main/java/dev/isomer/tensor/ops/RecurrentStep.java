package dev.isomer.tensor.ops;

import static dev.isomer.compiler.Expr.select;
import static dev.isomer.tensor.memory.View.invalid;

import dev.isomer.compiler.Algorithm;
import dev.isomer.compiler.Axis;
import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.Expr;
import dev.isomer.compiler.Input;
import dev.isomer.compiler.Range;
import dev.isomer.compiler.Source;
import dev.isomer.compiler.Stage;
import dev.isomer.compiler.lang.AxisNode;
import dev.isomer.tensor.RecurrentState;
import dev.isomer.tensor.kernel.KernelCall;
import dev.isomer.tensor.kernel.KernelSpec;
import dev.isomer.tensor.kernel.Layout;
import dev.isomer.tensor.kernel.Site;
import dev.isomer.tensor.memory.Contents;
import dev.isomer.tensor.memory.TensorType;
import dev.isomer.tensor.memory.View;
import dev.isomer.tensor.sizes.Shapes;
import dev.isomer.tensor.sizes.Size;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Function;
import java.util.stream.Stream;

/**
 * What the ops on a {@link RecurrentState} share: the rows that a step's sequences start from, and where each token stands. The rows
 * are copies, so an op may then write any row of the pool.
 *
 * @param state the state's tensors, if it has any
 * @param start {@code [sequences, size]}
 * @param owners {@code [tokens]}: each token's sequence
 * @param places {@code [tokens]}: how many tokens of its sequence come before each in this step
 */
record RecurrentStep(List<View> state, View start, View owners, View places) {
    private static final int ROWS = 0;
    private static final int FROM = 1;
    private static final int TO = 2;
    private static final int OFFSETS = 3;
    private static final int SAVES = 4;

    /** Refuses a state's tensors unless they suit an op whose rows have this size. */
    static void require(String op, List<TensorType> state, long size) {
        if (state.isEmpty()) {
            return;
        }
        TensorType rows = state.get(ROWS);
        if (rows.element() != ElementType.F32
                || rows.rank() != 2
                || !rows.dim(1).isEqualTo(Size.constant(size))) {
            throw invalid(op + " needs a state of F32 rows [rows, " + size + "], but got " + rows);
        }
        List<TensorType> lists = state.subList(FROM, state.size());
        boolean fit = lists.stream().allMatch(list -> list.element() == ElementType.I32 && list.rank() == 1)
                && state.get(OFFSETS).dim(0).isEqualTo(state.get(FROM).dim(0).plus(1))
                && state.get(TO)
                        .dim(0)
                        .isEqualTo(
                                state.get(state.size() > SAVES ? SAVES : FROM).dim(0));
        if (!fit) {
            throw invalid(op + " needs a state with I32 from [sequences], "
                    + (state.size() > SAVES
                            ? "to [saves], offsets [sequences + 1] and tokens [saves]"
                            : "to [sequences] and offsets [sequences + 1]")
                    + ", but got " + lists);
        }
    }

    static RecurrentStep open(Site site, List<View> state, Size tokens, long size) {
        boolean kept = !state.isEmpty();
        View start = site.temporary(
                TensorType.of(ElementType.F32, kept ? state.get(FROM).dim(0) : Size.ONE, Size.constant(size)));
        View owners = site.temporary(TensorType.of(ElementType.I32, tokens));
        View places = site.temporary(owners.signature());
        Map<String, View> operands = new HashMap<>(Map.of("y", start, "owners", owners, "places", places));
        if (kept) {
            if (size > 1 && !state.get(ROWS).step(1).is(1)) {
                throw invalid("each row of a recurrent state must have no gaps");
            }
            operands.put("rows", state.get(ROWS));
            operands.put("from", site.dense(state.get(FROM)));
            operands.put("offsets", site.dense(state.get(OFFSETS)));
        }
        site.intermediates().submit(KernelCall.of(kept ? new Read(size) : new Blank(size), operands, start));
        return new RecurrentStep(state, start, owners, places);
    }

    /** Returns the rows that it starts from, with each in a shape of its own. */
    View start(long... row) {
        return start.reshape(Shapes.append(new Size[] {start.dim(0)}, Shapes.of(row)));
    }

    /** Writes the rows that the step leaves, if its state keeps any. The {@code operands} are those that {@code row} reads. */
    void save(Site site, Row row, Map<String, View> operands) {
        if (state.isEmpty()) {
            return;
        }
        View pool = state.get(ROWS);
        long[] shape = row.axes().stream()
                .mapToLong(axis -> ((AxisNode) axis).knownExtent())
                .toArray();
        View rows = pool.reshape(Shapes.append(new Size[] {pool.dim(0), Size.ONE}, Shapes.of(shape)));
        boolean chosen = state.size() > SAVES;
        Map<String, View> all = new HashMap<>(operands);
        all.putAll(Map.of("y", rows, "owners", owners, "places", places, "start", start(shape)));
        all.putAll(Map.of("to", site.dense(state.get(TO)), "marks", site.dense(state.getLast())));
        site.intermediates().submit(KernelCall.of(new Save(row, Layout.exactly(rows), chosen), all, rows));
    }

    /** An op's row after some of a sequence's tokens. It is a record, as part of a {@link KernelSpec}. */
    interface Row {
        /** Returns new axes of a row, whose extents are constants. */
        List<Axis> axes();

        /**
         * Returns an element of it.
         *
         * @param start reads the row that the sequence starts from
         * @param first the sequence's first token along {@code tokens}, as {@code end} is the first that is left out
         */
        Expr element(List<Axis> axes, Function<List<Expr>, Expr> start, Axis tokens, Expr first, Expr end);
    }

    private static Algorithm opening(String name, Axis t, Stage owners, Expr first, Stage start) {
        return Algorithm.of(name, owners, Stage.of("places", List.of(t), t.sub(first)), start);
    }

    private record Blank(long size) implements KernelSpec {
        @Override
        public String label() {
            return "stateZeros";
        }

        @Override
        public List<String> outputs() {
            return List.of("owners", "places", "y");
        }

        @Override
        public Algorithm algorithm() {
            Axis t = Axis.dynamic("t");
            Stage zeros = Stage.of("y", List.of(Axis.dynamic("s"), Axis.of("e", size)), Expr.of(0f));
            return opening(label(), t, Stage.of("owners", List.of(t), Expr.of(0)), Expr.of(0), zeros);
        }
    }

    private record Read(long size) implements KernelSpec {
        @Override
        public String label() {
            return "stateRead";
        }

        @Override
        public List<String> outputs() {
            return List.of("owners", "places", "y");
        }

        @Override
        public Algorithm algorithm() {
            Axis t = Axis.dynamic("t");
            Axis s = Axis.dynamic("s");
            Axis e = Axis.of("e", size);
            Input offsets = Input.i32("offsets", Axis.dynamic("bound"));
            Axis bit = Axis.of("bit", Integer.SIZE - 1);
            Expr bisected = Range.of(bit).fold(0, low -> {
                Expr middle = low.add(Expr.of(1 << 30).shiftRight(bit));
                return select(offsets.clampedAt(middle).le(t), middle, low);
            });
            Stage owners = Stage.of("owners", List.of(t), bisected);
            Expr from = Input.i32("from", s).at(s);
            Input rows = Input.f32("rows", Axis.dynamic("row"), e).strided(Source.ANY_STRIDE, 1);
            Stage start = Stage.of("y", List.of(s, e), select(from.lt(0), Expr.of(0f), rows.at(from, e)));
            return opening(label(), t, owners, offsets.at(owners.at(t)), start);
        }

        @Override
        public List<String> checked() {
            return List.of("from", "offsets");
        }

        @Override
        public Runnable check(Map<String, View> operands) {
            Runnable from = within(
                    operands,
                    "from",
                    RecurrentState.ZEROS,
                    operand(operands, "rows").shape(0),
                    "start from the row");
            View offsets = operand(operands, "offsets");
            long bounds = offsets.shape(0);
            long tokens = operand(operands, "owners").shape(0);
            long[] seen = new long[2];
            Runnable rising = Contents.visitor(offsets, offset -> {
                long index = seen[0]++;
                if ((index == 0 ? offset != 0 : offset <= seen[1]) || (index == bounds - 1 && offset != tokens)) {
                    throw invalid("the offsets of a recurrent state must rise from 0 to the step's " + tokens
                            + " tokens, but offset " + index + " is " + offset);
                }
                seen[1] = offset;
            });
            return () -> {
                from.run();
                seen[0] = 0;
                rising.run();
            };
        }
    }

    private static View operand(Map<String, View> operands, String name) {
        return Objects.requireNonNull(operands.get(name), name);
    }

    /** Returns what refuses an index outside {@code [least, count)}. A kernel clamps it, which keeps it safe but would hide the mistake. */
    private static Runnable within(Map<String, View> operands, String name, int least, long count, String use) {
        return Contents.visitor(operand(operands, name), index -> {
            if (index < least || index >= count) {
                throw invalid("a recurrent state cannot " + use + " " + index + ": there are " + count);
            }
        });
    }

    /** The input {@code marks} holds the tokens to save after if they are {@code chosen}, and otherwise the offsets. */
    private record Save(Row row, Layout rows, boolean chosen) implements KernelSpec {
        @Override
        public String label() {
            return "stateWrite";
        }

        @Override
        public Algorithm algorithm() {
            Axis n = Axis.dynamic("n");
            Axis t = Axis.dynamic("t");
            List<Axis> axes = row.axes();
            Input marks = Input.i32("marks", Axis.dynamic("mark"));
            Expr last = chosen ? marks.at(n) : marks.at(n.add(1)).sub(1);
            Expr owner = Input.i32("owners", t).at(last);
            Expr first = last.sub(Input.i32("places", t).at(last));
            Input start = Input.of("start", ElementType.F32, leading(Axis.dynamic("s"), axes));
            Expr value = row.element(
                    axes, index -> start.at(leading(owner, index).toArray(Expr[]::new)), t, first, last.add(1));
            return Algorithm.of(
                    label(),
                    Stage.of("y", leading(n, axes), value)
                            .scattered(n, Input.i32("to", n), Axis.dynamic("row"), 1)
                            .strided(rows.strideArray()));
        }

        private static <T> List<T> leading(T first, List<T> rest) {
            return Stream.concat(Stream.of(first), rest.stream()).toList();
        }

        @Override
        public List<String> checked() {
            return chosen ? List.of("marks") : List.of();
        }

        @Override
        public Runnable check(Map<String, View> operands) {
            return chosen
                    ? within(operands, "marks", 0, operand(operands, "owners").shape(0), "save after the token")
                    : () -> {};
        }
    }
}
