package dev.isomer.compiler.jvm;

import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.ScalarType;
import dev.isomer.compiler.ir.Access;
import dev.isomer.compiler.ir.Intrinsic;
import dev.isomer.compiler.ir.Stmt;
import dev.isomer.compiler.ir.Uses;
import dev.isomer.compiler.ir.Value;
import dev.isomer.compiler.lang.Op;
import java.lang.classfile.CodeBuilder;
import java.lang.classfile.TypeKind;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;

/**
 * Writes {@link Intrinsic#MULTIPLY_BYTES}, which the Vector API lacks, as two 16-bit multiplications. With unsigned bytes a
 * and b in a half, and signed bytes c and d, ac + bd = (a + 256b)c + b(d − 256c). The signed side's two factors, c and
 * d − 256c, are made for several consecutive words at once where that is possible, and wait in the array of integers.
 */
final class ByteProducts {
    private static final int MOST_WORDS = 8;

    private final CodeBuilder code;
    private final VectorBytecode vectors;
    private final Values values;

    /** For as many words as are prepared at once. */
    private final VectorBytecode words;

    /** Where a word's first factor waits. Its second is a vector further on. */
    private final Map<Value, Integer> places = new HashMap<>();

    private final Set<Value> leaders = new HashSet<>();

    ByteProducts(CodeBuilder code, VectorBytecode vectors, Values values) {
        this.code = code;
        this.vectors = vectors;
        this.values = values;
        this.words = new VectorBytecode(code, Math.min(vectors.lanes(), MOST_WORDS));
    }

    static boolean isProduct(Stmt stmt) {
        return stmt instanceof Stmt.Special special && special.kind() == Intrinsic.MULTIPLY_BYTES;
    }

    /** Finds the runs of words in a list of statements that is about to be written, given its phase's {@link Method#mentions}. */
    void plan(List<Stmt> body, Map<Value, Integer> mentions) {
        int start = 0;
        for (int end = 0; end <= body.size(); end++) {
            // A store could change the words, and a nested body could reuse their places.
            if (end == body.size()
                    || body.get(end) instanceof Stmt.Store
                    || !Uses.bodies(body.get(end)).isEmpty()) {
                if (body.subList(start, end).stream().anyMatch(ByteProducts::isProduct)) {
                    findRuns(body.subList(start, end), mentions);
                }
                start = Math.min(end + 1, body.size());
            }
        }
    }

    private void findRuns(List<Stmt> straight, Map<Value, Integer> mentions) {
        Map<Value, Integer> signed = new HashMap<>();
        for (Stmt stmt : straight) {
            if (isProduct(stmt)) {
                signed.merge(Uses.values(stmt).getLast(), 1, Integer::sum);
            }
        }
        // Besides its load, nothing but these products may mention a word.
        signed.entrySet().removeIf(word -> !Objects.equals(mentions.get(word.getKey()), word.getValue() + 1));
        Map<List<Object>, List<Stmt.Load>> runs = new HashMap<>();
        int place = MethodWriter.PASSED;
        for (Stmt stmt : straight) {
            if (stmt instanceof Stmt.Load load
                    && signed.containsKey(load.result())
                    && load.from().lanes() == null
                    && load.from().type() == ElementType.I32) {
                Access from = load.from();
                List<Stmt.Load> run = Objects.requireNonNullElseGet(
                        runs.remove(List.of(from.buffer(), from.index())), ArrayList::new);
                run.add(load);
                if (run.size() < words.lanes()) {
                    runs.put(List.of(from.buffer(), from.index().plus(1)), run);
                } else if (place + 2 * run.size() <= MethodWriter.ARRAY) {
                    leaders.add(run.getFirst().result());
                    for (Stmt.Load word : run) {
                        places.put(word.result(), place++);
                    }
                    place += run.size();
                }
            }
        }
    }

    /** Returns whether {@link #prepare} stands for the load of this value. */
    boolean prepares(Value word) {
        return places.containsKey(word);
    }

    /** Makes the factors of a whole run of words, if this is its first. {@code place} pushes a segment and an offset. */
    void prepare(Value word, Runnable place) {
        if (!leaders.contains(word)) {
            return;
        }
        words.load(ElementType.I32, place);
        words.toHalves();
        int halves = code.allocateLocal(TypeKind.REFERENCE);
        code.astore(halves);
        for (int factor : new int[] {0, 1}) {
            factor(factor, () -> code.aload(halves));
            words.fromHalves();
            words.intoArray(ScalarType.I32, () -> place(word, factor));
        }
    }

    private void place(Value word, int factor) {
        code.aload(MethodWriter.INTS).loadConstant(Objects.requireNonNull(places.get(word)) + factor * words.lanes());
    }

    private void factor(int factor, Runnable halves) {
        halves.run();
        vectors.shiftHalvesByByte(factor == 0 ? Op.SHL : Op.SHR);
        if (factor == 0) {
            vectors.shiftHalvesByByte(Op.SHR);
        } else {
            halves.run();
            vectors.shiftHalvesByByte(Op.SHL);
            vectors.applyToHalves(Op.SUB);
        }
    }

    /** Pushes the product, as halves. */
    void multiply(Value unsigned, Value signed) {
        values.push(unsigned, Values.Form.HALVES);
        times(signed, 0);
        values.once(unsigned, "upper bytes", () -> {
            values.push(unsigned, Values.Form.HALVES);
            vectors.shiftHalvesByByte(Op.USHR);
        });
        times(signed, 1);
        vectors.applyToHalves(Op.ADD);
    }

    private void times(Value signed, int factor) {
        values.once(signed, factor, () -> {
            if (prepares(signed)) {
                vectors.broadcast(ScalarType.I32, () -> {
                    place(signed, factor);
                    code.iaload();
                });
                vectors.toHalves();
            } else {
                factor(factor, () -> values.push(signed, Values.Form.HALVES));
            }
        });
        vectors.applyToHalves(Op.MUL);
    }
}
