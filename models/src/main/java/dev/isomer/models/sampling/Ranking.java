package dev.isomer.models.sampling;

/** Tokens from the largest logit down, with the lowest index first in a tie. It is a heap, as few are ever asked for. */
final class Ranking {
    /** A logit's bits, ordered as an integer, above the complement of its index. */
    private final long[] heap;

    private int size;

    Ranking(float[] logits) {
        size = logits.length;
        heap = new long[size];
        for (int i = 0; i < size; i++) {
            int bits = Float.floatToRawIntBits(logits[i] + 0f);
            heap[i] = (long) (bits ^ (bits >> 31 >>> 1)) << 32 | Integer.toUnsignedLong(~i);
        }
        for (int i = size / 2 - 1; i >= 0; i--) {
            sink(i, heap[i]);
        }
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
