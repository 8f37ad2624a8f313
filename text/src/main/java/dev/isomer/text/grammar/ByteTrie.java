package dev.isomer.text.grammar;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.function.ObjIntConsumer;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Tokens by their bytes, as nodes in depth-first order. Immutable. */
final class ByteTrie {
    interface Stepper<S> {
        @Nullable
        S next(S state, int nextByte);
    }

    private final int[] tokens;
    private final byte[] labels;
    private final int[] depths;

    /** The first node that is not below each. */
    private final int[] skips;

    /** Where each node's tokens start in {@link #tokens}. They end where the next node's start. */
    private final int[] firsts;

    private final int height;

    /** Holds the {@code chosen} ids, whose bytes are not empty. */
    ByteTrie(byte[][] bytes, IntStream chosen) {
        tokens = chosen.boxed()
                .sorted((a, b) -> Arrays.compareUnsigned(bytes[a], bytes[b]))
                .mapToInt(id -> id)
                .toArray();
        height = Arrays.stream(tokens).map(id -> bytes[id].length).max().orElse(0);
        int[] shared = new int[tokens.length];
        int nodes = 0;
        for (int i = 0; i < tokens.length; i++) {
            int differs = i == 0 ? 0 : Arrays.mismatch(bytes[tokens[i - 1]], bytes[tokens[i]]);
            shared[i] = differs < 0 ? bytes[tokens[i]].length : differs;
            nodes += bytes[tokens[i]].length - shared[i];
        }
        labels = new byte[nodes];
        depths = new int[nodes];
        skips = new int[nodes];
        firsts = new int[nodes + 1];
        Arrays.fill(skips, nodes);
        firsts[nodes] = tokens.length;
        int[] path = new int[height];
        int open = 0;
        int node = 0;
        for (int i = 0; i < tokens.length; i++) {
            while (open > shared[i]) {
                skips[path[--open]] = node;
            }
            byte[] token = bytes[tokens[i]];
            for (; open < token.length; open++, node++) {
                path[open] = node;
                labels[node] = token[open];
                depths[node] = open;
                firsts[node] = i;
            }
        }
    }

    /** Returns the length of the longest token. */
    int height() {
        return height;
    }

    /** Reports each token that {@code stepper} can follow from {@code start} to its end, with the state there. */
    <S> void walk(S start, Stepper<S> stepper, ObjIntConsumer<S> reached) {
        List<S> path = new ArrayList<>(Collections.nCopies(height + 1, start));
        int node = 0;
        while (node < labels.length) {
            S state = stepper.next(path.get(depths[node]), labels[node] & 0xFF);
            if (state == null) {
                node = skips[node];
                continue;
            }
            path.set(depths[node] + 1, state);
            for (int i = firsts[node]; i < firsts[node + 1]; i++) {
                reached.accept(state, tokens[i]);
            }
            node++;
        }
    }
}
