package dev.isomer.tensor.ops;

import static dev.isomer.compiler.Expr.select;
import static dev.isomer.tensor.memory.View.invalid;

import dev.isomer.compiler.Algorithm;
import dev.isomer.compiler.Axis;
import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.Expr;
import dev.isomer.compiler.Input;
import dev.isomer.compiler.Stage;
import dev.isomer.compiler.lang.AxisNode;
import dev.isomer.tensor.RecurrentState;
import dev.isomer.tensor.kernel.KernelCall;
import dev.isomer.tensor.kernel.KernelSpec;
import dev.isomer.tensor.kernel.Layout;
import dev.isomer.tensor.kernel.Site;
import dev.isomer.tensor.memory.TensorType;
import dev.isomer.tensor.memory.View;
import dev.isomer.tensor.sizes.Shapes;
import dev.isomer.tensor.sizes.Size;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What the ops on a {@link RecurrentState} share: the rows that a step's sequences start from, and where each token stands. The rows
 * are usually copies, so an op may then write any row of the pool.
 *
 * @param state the state's tensors, if it has any
 * @param start {@code [sequences, size]}
 * @param owners {@code [tokens]}: each token's sequence
 * @param places {@code [tokens]}: how many tokens of its sequence come before each in this step
 * @param inPlace whether the step {@linkplain #isSolitary does without} the copies, which are then empty
 */
record RecurrentStep(List<View> state, View start, View owners, View places, boolean inPlace) {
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

    /** Returns whether a step has one sequence and saves one row. If each element then needs only its own past, the row needs no copy. */
    static boolean isSolitary(List<View> state) {
        return !state.isEmpty()
                && state.get(FROM).dim(0).isEqualTo(Size.ONE)
                && state.get(TO).dim(0).isEqualTo(Size.ONE);
    }

    static RecurrentStep open(Site site, List<View> state, Size tokens, long size, boolean inPlace) {
        boolean kept = !state.isEmpty();
        long copied = inPlace ? 0 : size;
        View start = site.temporary(
                TensorType.of(ElementType.F32, kept ? state.get(FROM).dim(0) : Size.ONE, Size.constant(copied)));
        View owners = site.temporary(TensorType.of(ElementType.I32, tokens));
        View places = site.temporary(owners.signature());
        Map<String, View> operands = new HashMap<>(Map.of("y", start, "owners", owners, "places", places));
        if (kept) {
            if (size > 1 && !state.get(ROWS).step(1).is(1)) {
                throw invalid("each row of a recurrent state must have no gaps");
            }
            operands.put("rows", state.get(ROWS).slice(1, 0, copied));
            operands.put("from", site.dense(state.get(FROM)));
            operands.put("offsets", site.dense(state.get(OFFSETS)));
        }
        site.intermediates().submit(KernelCall.of(new RecurrentRead(copied, kept), operands, start));
        return new RecurrentStep(state, start, owners, places, inPlace);
    }

    /** Returns the copies of the rows that it starts from, with each in a shape of its own. */
    View start(long... row) {
        return start.reshape(Shapes.append(new Size[] {start.dim(0)}, Shapes.of(row)));
    }

    /** Returns the pool as pages of one slot each. */
    private View pool(long... row) {
        View rows = state.get(ROWS);
        return rows.reshape(Shapes.append(new Size[] {rows.dim(0), Size.ONE}, Shapes.of(row)));
    }

    private static long[] shape(Row row) {
        return row.axes().stream()
                .mapToLong(axis -> ((AxisNode) axis).knownExtent())
                .toArray();
    }

    /** Adds the operands through which a kernel reads the rows that the step starts from, and returns how it reads them. */
    Origin origin(Site site, Row row, Map<String, View> operands) {
        View rows = inPlace ? pool(shape(row)) : start(shape(row));
        operands.put("start", rows);
        if (inPlace) {
            operands.put("from", site.dense(state.get(FROM)));
        }
        return new Origin(inPlace ? Layout.exactly(rows) : null);
    }

    /** Where the rows that a step starts from are read: in a pool of this layout, or else in their copies. */
    record Origin(@Nullable Layout pool) {
        /** Declares the inputs, and returns what reads an element of a sequence's row. */
        BiFunction<Expr, List<? extends Expr>, Expr> reader(List<Axis> axes) {
            Axis rows = Axis.dynamic("s");
            if (pool == null) {
                Input copies = Input.of("start", ElementType.F32, leading(rows, axes));
                return (sequence, index) -> copies.at(leading(sequence, index).toArray(Expr[]::new));
            }
            Axis one = Axis.of("one", 1);
            Input slots = pool.input("start", leading(rows, leading(one, axes)));
            Expr from = Input.i32("from", one).at(0);
            return (_, index) -> select(
                    from.lt(0),
                    Expr.of(0f),
                    slots.at(leading(from, leading(Expr.of(0), index)).toArray(Expr[]::new)));
        }
    }

    private static <T> List<T> leading(T first, List<? extends T> rest) {
        return Stream.<T>concat(Stream.of(first), rest.stream()).toList();
    }

    /** Writes the rows that the step leaves, if its state keeps any. The {@code operands} are those that {@code row} reads. */
    void save(Site site, Row row, Map<String, View> operands) {
        if (state.isEmpty()) {
            return;
        }
        View rows = pool(shape(row));
        Map<String, View> all = new HashMap<>(operands);
        all.putAll(Map.of("y", rows, "places", places));
        if (!inPlace) {
            all.put("owners", owners);
        }
        all.putAll(Map.of("to", site.dense(state.get(TO)), "marks", site.dense(state.getLast())));
        Save spec = new Save(row, origin(site, row, all), Layout.exactly(rows), state.size() > SAVES);
        site.intermediates().submit(KernelCall.of(spec, all, rows));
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

    /** The input {@code marks} holds the tokens to save after if they are {@code chosen}, and otherwise the offsets. */
    private record Save(Row row, Origin origin, Layout rows, boolean chosen) implements KernelSpec {
        @Override
        public String label() {
            return "stateWrite";
        }

        @Override
        public Algorithm algorithm() {
            Axis n = origin.pool() == null ? Axis.dynamic("n") : Axis.of("n", 1);
            Axis t = Axis.dynamic("t");
            List<Axis> axes = row.axes();
            Input marks = Input.i32("marks", Axis.dynamic("mark"));
            Expr last = chosen ? marks.at(n) : marks.at(n.add(1)).sub(1);
            Expr owner = Input.i32("owners", t).at(last);
            Expr first = last.sub(Input.i32("places", t).at(last));
            BiFunction<Expr, List<? extends Expr>, Expr> start = origin.reader(axes);
            Expr value = row.element(axes, index -> start.apply(owner, index), t, first, last.add(1));
            return Algorithm.of(
                    label(),
                    Stage.of("y", leading(n, axes), value)
                            .scattered(n, Input.i32("to", n), Axis.dynamic("row"), 1)
                            .strided(rows.strideArray()));
        }

        @Override
        public List<String> checked() {
            return chosen ? List.of("marks") : List.of();
        }

        @Override
        public Runnable check(Map<String, View> operands) {
            return chosen
                    ? RecurrentRead.within(
                            operands,
                            "marks",
                            0,
                            RecurrentRead.operand(operands, "places").shape(0),
                            "save after the token")
                    : () -> {};
        }
    }
}
