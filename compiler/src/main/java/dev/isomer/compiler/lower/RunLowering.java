package dev.isomer.compiler.lower;

import dev.isomer.compiler.ScalarType;
import dev.isomer.compiler.ir.Index;
import dev.isomer.compiler.ir.Value;
import dev.isomer.compiler.lang.Node;
import dev.isomer.compiler.lang.ParamNode;
import dev.isomer.compiler.schedule.KeyRuns;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;

/**
 * Emits the loop over the runs of equal keys within one iteration of a grouped loop. In a run the key is a scalar, so the rows of
 * a register tile share whatever it selects.
 */
record RunLowering(Unit unit, Emitter code, KeyRuns runs) {
    /** Emits {@code body} for each run, at a position that is confined to it. */
    void forEach(Position position, Consumer<Position> body) {
        Box rows = position.rest(runs.axis().name());
        Index last = rows.end().plus(-1);
        Value start = code.declare(code.fromIndex(rows.start()), false);
        code.loop("run", rows.start(), rows.end(), false, List.of(), row -> {
            Index key = key(row);
            Index next = key(row.plus(1).min(last));
            Index ends = key.minus(next).max(next.minus(key)).max(row.plus(1).minus(last));
            code.when(Index.ONE, ends, () -> {
                Index first = code.let(code.toIndex(start).max(Index.ZERO));
                code.assign(start, code.fromIndex(row.plus(1)));
                body.accept(keyed(position, key).confined(runs.axis().name(), new Box(first, row.plus(1))));
            });
        });
    }

    private Index key(Index row) {
        return code.loadIndex(unit.memory().of(runs.keys()).at(List.of(row), null));
    }

    /** Returns a position whose stage has this key wherever it would load one. */
    private Position keyed(Position position, Index key) {
        ParamNode scalar = ParamNode.given(runs.keys().name(), ScalarType.I32);
        unit.memory().define(scalar, key);
        Map<Node, Node> replaced = new HashMap<>(position.nest().packed());
        runs.loads().forEach(load -> replaced.put(load, scalar));
        return new Position(
                position.nest().reading(replaced), position.machine(), position.regions(), position.offsets());
    }
}
