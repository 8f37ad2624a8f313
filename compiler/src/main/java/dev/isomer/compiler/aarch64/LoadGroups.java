package dev.isomer.compiler.aarch64;

import dev.isomer.compiler.ir.Access;
import dev.isomer.compiler.ir.Stmt;
import dev.isomer.compiler.ir.Uses;
import dev.isomer.compiler.ir.Value;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * Finds the loads of consecutive elements that one instruction can do: scalars that fill a register, and pairs of
 * vectors. A group is loaded where its first member is, so it spans no statement that may write memory.
 */
final class LoadGroups {
    private final Map<Value, List<Stmt.Load>> groups = new HashMap<>();

    LoadGroups(List<Stmt> body) {
        // The loads that are in no group yet, by buffer and by all of the index but its constant.
        Map<Access, List<Stmt.Load>> rows = new HashMap<>();
        for (Stmt stmt : body) {
            if (stmt instanceof Stmt.Load load) {
                Access from = load.from();
                rows.computeIfAbsent(from.at(from.index().plus(-place(load))), _ -> new ArrayList<>())
                        .add(load);
            } else if (stmt instanceof Stmt.Store || !Uses.bodies(stmt).isEmpty()) {
                rows.values().forEach(this::group);
                rows.clear();
            }
        }
        rows.values().forEach(this::group);
    }

    /** Returns the loads to do at this one's place, in the order of their addresses: none if it has been done. */
    List<Stmt.Load> startingAt(Stmt.Load load) {
        return groups.getOrDefault(load.result(), List.of(load));
    }

    private void group(List<Stmt.Load> row) {
        Access any = row.getFirst().from();
        int lanes = NeonTransfers.lanes(any.type());
        if (any.fills(lanes)) {
            pairVectors(row, lanes, any.type().bytes() < Integer.BYTES ? 2 : 1);
        } else if (any.lanes() == null && any.type().bytes() >= Integer.BYTES) {
            joinScalars(row, lanes);
        }
    }

    /** A load is brought forward past fewer than {@code reach} others of its row, as each then takes one more register. */
    private void pairVectors(List<Stmt.Load> row, int lanes, int reach) {
        for (int i = 0; i < row.size(); i++) {
            Stmt.Load first = row.get(i);
            for (Stmt.Load second : row.subList(i + 1, Math.min(row.size(), i + 1 + reach))) {
                if (place(second) == place(first) + lanes
                        && !groups.containsKey(first.result())
                        && !groups.containsKey(second.result())) {
                    keep(List.of(first, second));
                }
            }
        }
    }

    private void joinScalars(List<Stmt.Load> row, int lanes) {
        Map<Long, Deque<Stmt.Load>> waiting = new HashMap<>();
        row.forEach(load ->
                waiting.computeIfAbsent(place(load), _ -> new ArrayDeque<>()).add(load));
        for (Stmt.Load first : row) {
            if (groups.containsKey(first.result())) {
                continue;
            }
            List<Deque<Stmt.Load>> run = new ArrayList<>();
            for (Deque<Stmt.Load> next = waiting.get(place(first));
                    next != null && !next.isEmpty() && run.size() < lanes;
                    next = waiting.get(place(first) + run.size())) {
                run.add(next);
            }
            keep(run.stream()
                    .limit(run.size() == lanes ? lanes : 1)
                    .map(Deque::remove)
                    .toList());
        }
    }

    private static long place(Stmt.Load load) {
        return load.from().index().constant();
    }

    private void keep(List<Stmt.Load> group) {
        group.forEach(load -> groups.put(load.result(), List.of()));
        groups.put(group.getFirst().result(), group);
    }
}
