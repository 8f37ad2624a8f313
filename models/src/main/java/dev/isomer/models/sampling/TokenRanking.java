package dev.isomer.models.sampling;

import java.util.Arrays;

/** Tokens from the largest logit down, with the lowest index first in a tie. It is a heap, as few are ever asked for. */
final class TokenRanking {
    /** A logit's bits, ordered as an integer, above the complement of its index. */
    private final long[] heap;

    private int size;

    /** Ranks the tokens whose logits are not below a floor. */
    TokenRanking(float[] logits, double floor) {
        long[] keys = new long[64];
        for (int i = 0; i < logits.length; i++) {
            if (!(logits[i] < floor)) {
                keys = size < keys.length ? keys : Arrays.copyOf(keys, 4 * size);
                int bits = Float.floatToRawIntBits(logits[i] + 0f);
                keys[size++] = (long) (bits ^ (bits >> 31 >>> 1)) << 32 | Integer.toUnsignedLong(~i);
            }
        }
        heap = keys;
        for (int i = size / 2 - 1; i >= 0; i--) {
            sink(i, heap[i]);
        }
    }

    /** Ranks at least the first {@code count} tokens. Of so many blocks, each has a logit that reaches the least of their maxima. */
    static TokenRanking ofFirst(int count, float[] logits) {
        int block = logits.length / count;
        float floor = Float.POSITIVE_INFINITY;
        for (int from = 0; from < count * block; from += block) {
            float largest = Float.NEGATIVE_INFINITY;
            for (int i = from; i < from + block; i++) {
                largest = Math.max(largest, logits[i]);
            }
            floor = Math.min(floor, largest);
        }
        return new TokenRanking(logits, floor);
    }

    boolean hasNext() {
        return size > 0;
    }

    int next() {
        int token = ~(int) heap[0];
        sink(0, heap[--size]);
        return token;
    }

    private void sink(int from, long key) {
        int place = from;
        for (int child = 2 * place + 1; child < size; child = 2 * place + 1) {
            if (child + 1 < size && heap[child + 1] > heap[child]) {
                child++;
            }
            if (heap[child] <= key) {
                break;
            }
            heap[place] = heap[child];
            place = child;
        }
        heap[place] = key;
    }
}
