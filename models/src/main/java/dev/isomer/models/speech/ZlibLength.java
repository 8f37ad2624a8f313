package dev.isomer.models.speech;

import java.util.Arrays;
import java.util.PriorityQueue;

/**
 * The length to which zlib compresses a short text, to within a few bytes. Builds of zlib differ in their output, and a transcript
 * must not depend on the machine's. So this counts the bits of one DEFLATE block (RFC 1951) with the longest matches.
 */
final class ZlibLength {
    private static final int SHORTEST_MATCH = 3;
    private static final int LONGEST_MATCH = 258;
    private static final int FARTHEST = 1 << 12;
    private static final int END_OF_BLOCK = 256;

    /** A header of two bytes, and a checksum. */
    private static final int WRAPPER_BYTES = 6;

    private record Match(int length, int distance) {}

    /** How often each symbol occurs. Literals and the lengths of matches share an alphabet. */
    private final int[] literals = new int[286];

    private final int[] distances = new int[30];
    private int extraBits;

    private ZlibLength() {}

    static int of(byte[] text) {
        ZlibLength block = new ZlibLength();
        for (int at = 0; at < text.length; ) {
            Match match = longest(text, at);
            if (match.length() < SHORTEST_MATCH || longest(text, at + 1).length() > match.length()) {
                block.literals[text[at++] & 0xFF]++;
            } else {
                block.count(block.literals, END_OF_BLOCK + 1, match.length() - SHORTEST_MATCH, 2);
                block.count(block.distances, 0, match.distance() - 1, 1);
                at += match.length();
            }
        }
        block.literals[END_OF_BLOCK]++;
        int bits = 3 + block.extraBits + Math.min(block.withFixedCodes(), block.withOwnCodes());
        return WRAPPER_BYTES + Math.ceilDiv(bits, 8);
    }

    private static Match longest(byte[] text, int at) {
        Match best = new Match(0, 0);
        int most = Math.min(LONGEST_MATCH, text.length - at);
        for (int from = at - 1; from >= Math.max(0, at - FARTHEST) && best.length() < most; from--) {
            int length = 0;
            while (length < most && text[from + length] == text[at + length]) {
                length++;
            }
            best = length > best.length() ? new Match(length, at - from) : best;
        }
        return best;
    }

    /** A number's symbol tells its magnitude and so many bits after its highest. The rest are written as they are. */
    private void count(int[] symbols, int first, int number, int bitsInSymbol) {
        int rest = Math.max(0, 31 - Integer.numberOfLeadingZeros(number) - bitsInSymbol);
        symbols[first + (rest << bitsInSymbol) + (number >> rest)]++;
        extraBits += rest;
    }

    private int withFixedCodes() {
        int bits = 5 * Arrays.stream(distances).sum();
        for (int symbol = 0; symbol < literals.length; symbol++) {
            bits += literals[symbol] * (symbol < 144 || symbol >= 280 ? 8 : symbol < END_OF_BLOCK ? 9 : 7);
        }
        return bits;
    }

    /** The block then starts with the lengths of its codes, which have a code of their own, with symbols for runs of zeros. */
    private int withOwnCodes() {
        int[] lengths = new int[19];
        int bits = 14 + 3 * 17;
        for (int[] counts : new int[][] {literals, distances}) {
            bits += coded(counts);
            int zeros = 0;
            for (int length : codeLengths(counts)) {
                if (length == 0) {
                    zeros++;
                    continue;
                }
                lengths[zeros < 3 ? 0 : zeros < 11 ? 17 : 18] += zeros < 3 ? zeros : 1;
                bits += zeros < 3 ? 0 : zeros < 11 ? 3 : 7;
                lengths[Math.min(length, 15)]++;
                zeros = 0;
            }
        }
        return bits + coded(lengths);
    }

    private static int coded(int[] counts) {
        int[] lengths = codeLengths(counts);
        int bits = 0;
        for (int symbol = 0; symbol < counts.length; symbol++) {
            bits += counts[symbol] * lengths[symbol];
        }
        return bits;
    }

    /** Returns the lengths of a Huffman code. A node of the queue is its weight above its number, so no two are equal. */
    private static int[] codeLengths(int[] counts) {
        int[] parents = new int[2 * counts.length];
        PriorityQueue<Long> nodes = new PriorityQueue<>();
        for (int symbol = 0; symbol < counts.length; symbol++) {
            if (counts[symbol] > 0) {
                nodes.add((long) counts[symbol] << 32 | symbol);
            }
        }
        for (int parent = counts.length; nodes.size() > 1; parent++) {
            long a = nodes.remove();
            long b = nodes.remove();
            parents[(int) a] = parent;
            parents[(int) b] = parent;
            nodes.add(((a >> 32) + (b >> 32)) << 32 | parent);
        }
        int[] lengths = new int[counts.length];
        for (int symbol = 0; symbol < counts.length; symbol++) {
            for (int node = parents[symbol]; node != 0; node = parents[node]) {
                lengths[symbol]++;
            }
            lengths[symbol] = Math.max(lengths[symbol], Math.min(counts[symbol], 1));
        }
        return lengths;
    }
}
