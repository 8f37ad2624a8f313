package dev.isomer.compiler.lower;

import dev.isomer.compiler.ir.Access;
import dev.isomer.compiler.ir.Buffer;
import dev.isomer.compiler.ir.Index;
import dev.isomer.compiler.ir.Stmt;
import dev.isomer.compiler.ir.Var;
import dev.isomer.compiler.lang.Form;
import dev.isomer.compiler.schedule.KeyRuns;
import dev.isomer.compiler.schedule.Loop;
import dev.isomer.compiler.schedule.Nest;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Predicate;

/** Puts beside each load of a buffer a prefetch of what it will read some iterations later, once a cache line. */
final class Prefetches extends Rewrite {
    private static final int CACHE_LINE = 64;

    /** The most iterations ahead that are fetched into the first-level cache, where they must last until they are read. */
    private static final int NEAR = 8;

    /** The most rows in a block whose tiles are done with the weights before those leave the first-level cache. */
    private static final int FEW_ROWS = 16;

    record Ahead(Buffer buffer, long iterations, Stmt.Locality locality) {}

    private final Unit unit;
    private final Var counter;
    private final Ahead ahead;

    /** For each index that is loaded from a place that moves with the counter, the one that the later iteration will load. */
    private final Map<Var, Var> laterIndices = new LinkedHashMap<>();

    /** Those of them that a prefetch uses. */
    private final Set<Var> needed = new HashSet<>();

    private Prefetches(Unit unit, Var counter, Ahead ahead) {
        this.unit = unit;
        this.counter = counter;
        this.ahead = ahead;
    }

    /** Returns what the schedule prefetches of some operands along a loop. */
    static List<Ahead> along(Unit unit, Nest nest, Loop loop, Predicate<String> operands) {
        List<Ahead> found = new ArrayList<>();
        for (Nest.Prefetch prefetch : nest.prefetches()) {
            Buffer buffer = unit.memory().bufferNamed(prefetch.operand());
            if (prefetch.loop().equals(loop.name())
                    && buffer != null
                    && nest.reads(prefetch.operand())
                    && operands.test(prefetch.operand())) {
                found.add(new Ahead(buffer, prefetch.distance(), locality(unit, nest, loop, prefetch.distance())));
            }
        }
        return found;
    }

    private static Stmt.Locality locality(Unit unit, Nest nest, Loop loop, int distance) {
        if (!loop.fold()) {
            return Stmt.Locality.SECOND_LEVEL;
        } else if (unit.machine().streams() && passesOverWeights(unit, nest)) {
            return Stmt.Locality.STREAM;
        }
        return distance <= NEAR ? Stmt.Locality.FIRST_LEVEL : Stmt.Locality.SECOND_LEVEL;
    }

    /** Returns whether a stage is a product of bytes whose weights few rows share, so that no cache need keep them. */
    private static boolean passesOverWeights(Unit unit, Nest nest) {
        boolean grouped = nest.loops().stream().anyMatch(loop -> KeyRuns.at(unit.schedule(), nest, loop) != null);
        boolean tall =
                nest.loops().stream().anyMatch(loop -> !loop.fold() && loop.unroll() > 1 && loop.extent() > FEW_ROWS);
        return (grouped || !tall) && nest.stage().nodes().stream().anyMatch(node -> node.form() instanceof Form.Dot);
    }

    static List<Ahead> inStepsOf(List<Ahead> list, long iterations) {
        List<Ahead> scaled = new ArrayList<>();
        for (Ahead ahead : list) {
            scaled.add(new Ahead(ahead.buffer(), Math.ceilDiv(ahead.iterations(), iterations), ahead.locality()));
        }
        return scaled;
    }

    static List<Stmt> insert(Unit unit, List<Stmt> body, Var counter, List<Ahead> list) {
        List<Stmt> result = body;
        for (Ahead ahead : unit.machine().emitsCode() ? list : List.<Ahead>of()) {
            result = new Prefetches(unit, counter, ahead).insert(result);
        }
        return result;
    }

    private List<Stmt> insert(List<Stmt> body) {
        new Rewrite() {
            @Override
            List<Stmt> rewrite(List<Stmt> statements) {
                for (Stmt stmt : statements) {
                    if (stmt instanceof Stmt.LoadIndex(Var loaded, Access from)
                            && from.index().uses(counter)
                            && !unit.memory().isStaging(from.buffer())) {
                        laterIndices.put(loaded, unit.names().local("later", loaded.low(), loaded.high()));
                    }
                }
                return statements;
            }
        }.run(body);
        List<Stmt> fetching = run(body);
        return needed.isEmpty() ? fetching : new LaterIndices().run(fetching);
    }

    /** Loads each later index beside the present one, whose load shows that the table is not empty. */
    private final class LaterIndices extends Rewrite {
        @Override
        List<Stmt> rewrite(List<Stmt> statements) {
            List<Stmt> out = new ArrayList<>();
            for (Stmt stmt : statements) {
                out.add(stmt);
                if (stmt instanceof Stmt.LoadIndex(Var loaded, Access from) && needed.contains(loaded)) {
                    out.add(new Stmt.LoadIndex(
                            Objects.requireNonNull(laterIndices.get(loaded)),
                            inside(from, stepped(from.index()), unit.memory().size(from.buffer()))));
                }
            }
            return out;
        }
    }

    /** Returns an access at an index that is clamped into a buffer of {@code size} elements. Unlike a prefetch, a load can fault. */
    static Access inside(Access access, Index index, Index size) {
        return access.at(index.min(size.plus(-1)).max(Index.ZERO));
    }

    private Index stepped(Index index) {
        return index.replace(counter, Index.of(counter).plus(ahead.iterations()));
    }

    private Index later(Index index) {
        Index later = stepped(index);
        for (Map.Entry<Var, Var> loaded : laterIndices.entrySet()) {
            if (index.uses(loaded.getKey())) {
                needed.add(loaded.getKey());
                later = later.replace(loaded.getKey(), Index.of(loaded.getValue()));
            }
        }
        return later;
    }

    /** Returns a prefetch of each line that these accesses begin in, for those that are runs of consecutive elements. */
    static List<Stmt> ofLines(List<Access> accesses) {
        Set<List<Object>> lines = new HashSet<>();
        List<Stmt> out = new ArrayList<>();
        for (Access access : accesses) {
            if (Objects.equals(Lanes.stride(access.index()), Index.ONE)) {
                Index first = Lanes.at(access.index(), Index.ZERO);
                if (lines.add(List.of(access.buffer(), line(access, first)))) {
                    out.add(new Stmt.Prefetch(
                            new Access(access.buffer(), access.type(), first, null), Stmt.Locality.SECOND_LEVEL));
                }
            }
        }
        return out;
    }

    private static Index line(Access access, Index index) {
        return index.plus(-Math.floorMod(
                index.constant(), (long) CACHE_LINE / access.type().bytes()));
    }

    @Override
    List<Stmt> rewrite(List<Stmt> statements) {
        List<Stmt> out = new ArrayList<>();
        Set<Index> lines = new HashSet<>();
        for (Stmt stmt : statements) {
            if (stmt instanceof Stmt.Load(var _, Access from)
                    && from.buffer().equals(ahead.buffer())
                    && (from.index().uses(counter)
                            || laterIndices.keySet().stream().anyMatch(from.index()::uses))) {
                for (Index index : starts(from)) {
                    if (lines.add(line(from, index))) {
                        out.add(new Stmt.Prefetch(
                                new Access(from.buffer(), from.type(), later(index), null), ahead.locality()));
                    }
                }
            }
            out.add(stmt);
        }
        return out;
    }

    /** Returns the first element of each run that a load reads, or none where each lane has an index of its own loaded. */
    private List<Index> starts(Access from) {
        Index stride = Lanes.stride(from.index());
        if (stride == null) {
            return List.of();
        }
        List<Index> starts = new ArrayList<>();
        long runs = from.lanes() != null && !stride.equals(Index.ONE)
                ? Math.min(from.lanes().high(), unit.machine().lanes())
                : 1;
        for (int lane = 0; lane < runs; lane++) {
            starts.add(Lanes.at(from.index(), Index.of(lane)));
        }
        return starts;
    }
}
