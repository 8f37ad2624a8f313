package dev.isomer.compiler.lower;

import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.ScalarType;
import dev.isomer.compiler.ir.Access;
import dev.isomer.compiler.ir.Buffer;
import dev.isomer.compiler.ir.Index;
import dev.isomer.compiler.ir.Stmt;
import dev.isomer.compiler.ir.Value;
import dev.isomer.compiler.lang.Comparison;
import dev.isomer.compiler.lang.Op;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;

/**
 * Loads a vector whose lanes read anywhere in a buffer. It fetches the 32-bit word that holds each lane's element: from
 * registers if the buffer is a small table, and otherwise with the machine's gather. No byte outside the buffer is read.
 */
record Gathers(Unit unit, Emitter code) {
    /** Picking from a table with more permutations than this, or than a vector has lanes, takes longer than a gather. */
    private static final int MOST_PERMUTATIONS = 8;

    boolean suit(Access from) {
        return unit.machine().emitsCode() && LaneValues.inVectors(from.index());
    }

    /** Returns whether an access shares its gather with one that reads the next element in every lane. */
    boolean takesPairs(Access from) {
        return from.type().bytes() == Integer.BYTES && !isTable(from);
    }

    /** Returns an index that is negative if the buffer is smaller than one fetch, or too large for offsets of 32 bits. */
    Index slack(Access from, int count) {
        Index size = size(from);
        int least = Math.max(count, Integer.BYTES / from.type().bytes());
        return size.plus(-least).min(Index.of(Integer.MAX_VALUE).minus(size));
    }

    private Index size(Access from) {
        return unit.memory().size(from.buffer());
    }

    private boolean isTable(Access from) {
        Index size = size(from);
        int bytes = from.type().bytes();
        int lanes = unit.machine().lanes();
        int words = Math.min(MOST_PERMUTATIONS, lanes) * Shuffles.sources(unit) * lanes;
        return size.isConstant()
                && bytes <= Integer.BYTES
                && size.constant() <= (long) words * Integer.BYTES / bytes
                && size.constant() * bytes % Integer.BYTES == 0;
    }

    /** Returns each lane's index. Lanes that take no part get the buffer's first element. */
    Value offsets(Access from) {
        Value offsets = LaneValues.of(unit, code, from.index());
        if (from.fills(unit.machine().lanes())) {
            return offsets;
        }
        Value count = code.fromIndex(Objects.requireNonNull(from.lanes()));
        return code.select(Comparison.LT, code.laneNumbers(), count, offsets, code.integer(0));
    }

    /** Returns the vectors of {@code count} consecutive elements from each offset on. */
    List<Value> load(Access from, Value offsets, int count) {
        ElementType type = from.type();
        if (count == 1 && type.bytes() <= Integer.BYTES) {
            Value word = isTable(from) ? fromTable(from, offsets) : fromMemory(from, offsets);
            return List.of(element(type, word));
        }
        List<Value> words = gather(from, offsets, 2);
        if (count == 2) {
            return words.stream().map(word -> element(type, word)).toList();
        }
        Value joined = unit.names().value(type.scalarType(), true);
        Words.join(code, joined, words.getFirst(), words.getLast());
        return List.of(joined);
    }

    private Value element(ElementType type, Value word) {
        if (type.bytes() == Integer.BYTES) {
            return type.isFloat() ? code.apply(Op.FROM_BITS, word) : word;
        }
        Value result = unit.names().value(type.scalarType(), true);
        Words.widen(code, result, type, word, 0);
        return result;
    }

    /** Returns words whose low bits are the elements. A word starts early where it would run past the buffer's end. */
    private Value fromMemory(Access from, Value offsets) {
        int perWord = Integer.BYTES / from.type().bytes();
        if (perWord == 1) {
            return gather(from, offsets, 1).getFirst();
        }
        Value starts = code.apply(Op.MIN, offsets, code.fromIndex(size(from).plus(-perWord)));
        return skip(from, gather(from, starts, 1).getFirst(), code.apply(Op.SUB, offsets, starts));
    }

    private List<Value> gather(Access from, Value offsets, int count) {
        List<Value> words = new ArrayList<>();
        while (words.size() < count) {
            words.add(unit.names().value(ScalarType.I32, true));
        }
        code.add(new Stmt.Gather(words, new Access(from.buffer(), from.type(), Index.ZERO, null), offsets));
        return words;
    }

    /** Returns words whose low bits are the elements. */
    private Value fromTable(Access from, Value offsets) {
        int width = unit.machine().lanes();
        int perWord = Integer.BYTES / from.type().bytes();
        long length = size(from).constant() / perWord;
        Buffer own = from.buffer();
        Buffer words = perWord == 1 ? own : unit.names().buffer(own.name(), own.scope(), own.slot(), Integer.BYTES);
        Value places = code.apply(Op.USHR, offsets, Integer.numberOfTrailingZeros(perWord));
        Value picked = Shuffles.pick(unit, code, places, (int) Math.ceilDiv(length, width), start -> {
            // Loading it again for the next vector of a tile costs less than holding it in a register.
            Value stretch = unit.names().value(ScalarType.I32, true);
            Index count = Index.of(Math.min(width, length - start));
            code.add(new Stmt.Load(stretch, new Access(words, ElementType.I32, Index.of(start), count)));
            return stretch;
        });
        return perWord == 1 ? picked : skip(from, picked, code.apply(Op.AND, offsets, perWord - 1));
    }

    /** Shifts so many elements out of the low end of each word. */
    private Value skip(Access from, Value words, Value elements) {
        int bits = from.type().bytes() * Byte.SIZE;
        return code.apply(Op.USHR, words, code.apply(Op.SHL, elements, Integer.numberOfTrailingZeros(bits)));
    }
}
