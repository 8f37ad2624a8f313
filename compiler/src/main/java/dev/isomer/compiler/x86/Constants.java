package dev.isomer.compiler.x86;

import com.github.icedland.iced.x86.Register;
import dev.isomer.compiler.machine.Insn;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** The constants of a routine, which lie before its code. Each fills a cache line, so any instruction can read it. */
final class Constants {
    private static final int WORDS = 16;
    private static final Insn.Fixed RIP = new Insn.Fixed(Register.RIP);
    private static final List<Integer> ZERO = Collections.nCopies(WORDS, 0);

    private final Map<List<Integer>, Insn.Mem> places = new HashMap<>();
    private final List<Integer> words = new ArrayList<>();

    Insn.Mem splat(int bits) {
        return of(Collections.nCopies(WORDS, bits));
    }

    /** Returns whether an operand is the constant 0. */
    boolean isZero(Object operand) {
        return operand.equals(places.get(ZERO));
    }

    Insn.Mem splatWide(long bits) {
        return alternating(bits, bits);
    }

    Insn.Mem alternating(long even, long odd) {
        List<Integer> line = new ArrayList<>();
        while (line.size() < WORDS) {
            long bits = line.size() % 4 == 0 ? even : odd;
            line.add((int) bits);
            line.add((int) (bits >> Integer.SIZE));
        }
        return of(line);
    }

    Insn.Mem laneNumbers() {
        List<Integer> line = new ArrayList<>();
        for (int lane = 0; lane < WORDS; lane++) {
            line.add(lane);
        }
        return of(line);
    }

    private Insn.Mem of(List<Integer> line) {
        Insn.Mem place = places.get(line);
        if (place == null) {
            place = new Insn.Mem(RIP, null, 1, (long) words.size() * Integer.BYTES);
            places.put(line, place);
            words.addAll(line);
        }
        return place;
    }

    byte[] bytes() {
        ByteBuffer bytes = ByteBuffer.allocate(words.size() * Integer.BYTES).order(ByteOrder.LITTLE_ENDIAN);
        for (int word : words) {
            bytes.putInt(word);
        }
        return bytes.array();
    }
}
