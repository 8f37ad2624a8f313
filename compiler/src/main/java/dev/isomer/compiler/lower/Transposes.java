package dev.isomer.compiler.lower;

import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.ScalarType;
import dev.isomer.compiler.ir.Access;
import dev.isomer.compiler.ir.Index;
import dev.isomer.compiler.ir.Stmt;
import dev.isomer.compiler.ir.Value;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * Finds strided vector loads that together read sixteen consecutive bytes in each lane, and replaces them with one
 * transpose in registers. It reads no byte that they would not have read.
 */
final class Transposes extends Rewrite {
    private static final int WORDS = 4;

    private final Unit unit;

    Transposes(Unit unit) {
        this.unit = unit;
    }

    @Override
    List<Stmt> rewrite(List<Stmt> statements) {
        Map<List<Object>, Stmt.Load> strided = new HashMap<>();
        for (Stmt stmt : statements) {
            if (stmt instanceof Stmt.Load load && isStrided(load.from())) {
                strided.put(key(load.from(), 0), load);
            }
        }
        if (strided.isEmpty()) {
            return statements;
        }
        List<Stmt> out = new ArrayList<>();
        Set<Value> done = new HashSet<>();
        for (Stmt stmt : statements) {
            if (!(stmt instanceof Stmt.Load(Value result, Access from)) || !isStrided(from)) {
                out.add(stmt);
            } else if (done.add(result)) {
                List<Value> run = new ArrayList<>(List.of(result));
                int length = WORDS * Integer.BYTES / from.type().bytes();
                while (run.size() < length) {
                    Stmt.Load next = strided.get(key(from, run.size()));
                    if (next == null || done.contains(next.result())) {
                        break;
                    }
                    run.add(next.result());
                }
                if (run.size() == length) {
                    done.addAll(run);
                    transpose(new Emitter(unit, out), from, run);
                } else {
                    out.add(stmt);
                }
            }
        }
        return out;
    }

    private boolean isStrided(Access from) {
        if (!unit.machine().emitsCode()
                || !from.fills(unit.machine().lanes())
                || !from.index().varying()) {
            return false;
        }
        Index stride = Lanes.stride(from.index());
        return stride != null && !stride.equals(Index.ONE);
    }

    private static List<Object> key(Access from, int further) {
        return List.of(from.buffer(), from.type(), from.index().plus(further));
    }

    private void transpose(Emitter code, Access from, List<Value> results) {
        ElementType type = from.type();
        List<Value> words = new ArrayList<>();
        for (int i = 0; i < WORDS; i++) {
            words.add(
                    type.bytes() == Integer.BYTES
                            ? results.get(i)
                            : unit.names().value(ScalarType.I32, true));
        }
        Index first = Lanes.at(from.index(), Index.ZERO);
        code.add(new Stmt.Transpose(
                words, from.at(first), Lanes.at(from.index(), Index.ONE).minus(first)));
        int bits = type.bytes() * Byte.SIZE;
        for (int i = 0; bits > Integer.SIZE && i < results.size(); i++) {
            Words.join(code, results.get(i), words.get(2 * i), words.get(2 * i + 1));
        }
        for (int i = 0; bits < Integer.SIZE && i < results.size(); i++) {
            int perWord = Integer.SIZE / bits;
            Words.widen(code, results.get(i), type, words.get(i / perWord), i % perWord);
        }
    }
}
