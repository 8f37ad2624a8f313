package dev.isomer.compiler.lower;

import dev.isomer.compiler.ir.Access;
import dev.isomer.compiler.ir.Bounds;
import dev.isomer.compiler.ir.Index;
import dev.isomer.compiler.ir.Stmt;
import dev.isomer.compiler.ir.Var;
import dev.isomer.compiler.lang.Form;
import dev.isomer.compiler.lang.Intervals;
import dev.isomer.compiler.lang.Intervals.Interval;
import dev.isomer.compiler.lang.Node;
import dev.isomer.compiler.schedule.Nest;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * The {@link Lookahead} of an input whose rows or pages a table chooses. It numbers the lines of one row after another, and each step
 * looks up the row that its lines lie in.
 */
final class GatherLookahead {
    private static final int MOST_BURST = 16;

    /** Where the steps read a packed copy, many rows share it, and each step has little to fetch. */
    private static final int COPY_BURST = 2;

    private final Unit unit;

    /** The start of what is read of row 0, its lines, and the elements from one row to the next. */
    private final Access first;

    private final long rowLines;
    private final Index pitch;

    /** The table's entries that are read, as positions in its buffer. */
    private final Access entry;

    private final Index entries;

    private GatherLookahead(Unit unit, Access first, long rowLines, Index pitch, Access entry, Index entries) {
        this.unit = unit;
        this.first = first;
        this.rowLines = rowLines;
        this.pitch = pitch;
        this.entry = entry;
        this.entries = entries;
    }

    /** Returns the dimension of a load whose index is an element of a table, if all other indices are structural; or else -1. */
    static int gathered(Form.Load load) {
        List<Node> loaded =
                load.operands().stream().filter(index -> !index.structural()).toList();
        return loaded.size() == 1
                        && loaded.getFirst().form() instanceof Form.Load table
                        && table.array().type().bytes() <= Integer.BYTES
                        && !table.operands().isEmpty()
                        && table.operands().stream().allMatch(Node::structural)
                ? load.operands().indexOf(loaded.getFirst())
                : -1;
    }

    /** Returns whether a stage reads an operand through a table. */
    static boolean gathers(Nest nest, String operand) {
        return nest.stage().nodes().stream()
                .anyMatch(node -> node.form() instanceof Form.Load load
                        && load.array().name().equals(operand)
                        && gathered(load) >= 0);
    }

    /** Returns null unless the table is in memory, and what is read of each row has a small, constant bound. */
    static @Nullable GatherLookahead of(Unit unit, Form.Load load, Intervals<Index> intervals) {
        int gathered = gathered(load);
        Form.Load table = (Form.Load) load.operands().get(gathered).form();
        if (unit.memory().bufferNamed(table.array().name()) == null) {
            return null;
        }
        Storage rows = unit.memory().of(load.array());
        List<Index> corner = new ArrayList<>();
        double elements = 1;
        for (int d = 0; d < load.operands().size(); d++) {
            Box box = d == gathered
                    ? new Box(Index.ZERO, Index.ONE)
                    : box(intervals, load.operands().get(d));
            corner.add(box.start());
            elements += Math.max(0, Bounds.high(box.length()) - 1.0)
                    * (double) rows.strides().get(d).high();
        }
        double lines = Math.ceil(elements * rows.type().bytes() / Lookahead.LINE_BYTES);
        if (lines > Lookahead.MOST_LINES) {
            return null;
        }
        List<Box> read =
                table.operands().stream().map(index -> box(intervals, index)).toList();
        return new GatherLookahead(
                unit,
                rows.at(corner, null),
                (long) lines,
                rows.strides().get(gathered),
                unit.memory().of(table.array()).at(read.stream().map(Box::start).toList(), null),
                read.getLast().length());
    }

    private static Box box(Intervals<Index> intervals, Node structural) {
        Interval<Index> interval = intervals.of(structural);
        return new Box(
                Objects.requireNonNull(interval.low()),
                Objects.requireNonNull(interval.high()).plus(1));
    }

    /** Returns {@code body} with the prefetches. */
    List<Stmt> spread(Emitter code, List<Stmt> body) {
        GatherLookahead named = new GatherLookahead(
                unit, first.at(code.let(first.index())), rowLines, pitch, entry.at(code.let(entry.index())), entries);
        return Lookahead.deal(body, Lookahead.share(code, entries.times(rowLines)), named::fetch);
    }

    /** Returns a step's prefetches. All the tiles together read the whole region, so none has more to fetch than it reads itself. */
    private List<Stmt> fetch(Index number, Index share, List<Stmt> step) {
        long bytes = 0;
        for (Stmt stmt : step) {
            if (stmt instanceof Stmt.Load(var _, Access from) && from.buffer().equals(first.buffer())) {
                bytes += from.type().bytes()
                        * (from.lanes() == null ? 1 : from.lanes().high());
            }
        }
        int burst = bytes == 0 ? COPY_BURST : 1;
        while (burst < MOST_BURST && (long) burst * Lookahead.LINE_BYTES < bytes) {
            burst *= 2;
        }
        // A burst that starts at a multiple of its length seldom runs past its row.
        Index line = number.div(burst).times(burst);
        Index size = unit.memory().size(entry.buffer());
        Var row = unit.names().integer("row");
        List<Stmt> fetch = new ArrayList<>();
        fetch.add(new Stmt.LoadIndex(row, Prefetches.inside(entry, entry.index().plus(line.div(rowLines)), size)));
        long perLine = Lookahead.LINE_BYTES / first.type().bytes();
        Index start = first.index()
                .plus(Index.of(row).times(pitch))
                .plus(line.mod(rowLines).times(perLine));
        for (int i = 0; i < burst; i++) {
            fetch.add(new Stmt.Prefetch(first.at(start.plus(i * perLine)), Stmt.Locality.SECOND_LEVEL));
        }
        return List.of(new Stmt.If(Index.ONE, size, fetch, List.of()));
    }
}
