package dev.isomer.text.tokenizer;

import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;

/** A vocabulary as a tree of characters, which finds every token that starts at a place in one walk. Immutable. */
final class TokenTrie {
    static final int ROOT = 0;
    static final int NONE = -1;

    private static final int NODE_BITS = 24;
    private static final int NODE_MASK = (1 << NODE_BITS) - 1;

    /** For each node, the id of the token that ends there, or NONE. */
    private final IntList ids;

    /** A hash table of parent, character and child, from the high bits down. No child is the root, so 0 is free. */
    private long[] edges;

    /** Of two equal tokens the one with the larger id is found. */
    TokenTrie(Vocabulary vocabulary, String source) {
        edges = new long[Integer.highestOneBit(vocabulary.count() + 1) * 8];
        ids = new IntList();
        ids.add(NONE);
        for (int id = 0; id < vocabulary.size(); id++) {
            String token = vocabulary.token(id);
            if (token == null) {
                continue;
            }
            if (token.length() > AddedToken.MAX_LENGTH || ids.size() + token.length() > NODE_MASK) {
                throw new IsomerException(
                        Reason.TOO_LONG,
                        source + ": token " + id + " passes the limit of " + AddedToken.MAX_LENGTH
                                + " characters in a token, or of " + NODE_MASK + " in the vocabulary.");
            }
            int node = ROOT;
            for (int i = 0; i < token.length(); i++) {
                node = addChild(node, token.charAt(i));
            }
            ids.set(node, id);
        }
    }

    TokenTrie(Vocabulary vocabulary, TableReader in) {
        int[] ends = in.ints(NONE, vocabulary.size());
        in.require(ends.length > 0, "the tree of tokens has no root");
        ids = IntList.of(ends);
        edges = in.longs();
        // Each node has one parent, which comes before it. A walk is then no longer than a token may be.
        int[] parents = new int[ends.length];
        int used = 0;
        for (long edge : edges) {
            if (edge != 0) {
                int child = (int) edge & NODE_MASK;
                long parent = edge >>> (NODE_BITS + Character.SIZE);
                if (child >= ends.length || parent >= child || parents[child] != 0) {
                    throw in.damaged("the tokens do not form a tree");
                }
                parents[child] = (int) parent + 1;
                used++;
            }
        }
        in.requireFreeSlot(edges.length, used < edges.length);
        in.require(used == ends.length - 1 && depth(parents) <= AddedToken.MAX_LENGTH, "the tokens do not form a tree");
    }

    /** Returns the most edges between the root and a node, given each node's parent plus one. */
    private static int depth(int[] parents) {
        int[] depths = new int[parents.length];
        int deepest = 0;
        for (int node = 1; node < parents.length; node++) {
            depths[node] = depths[parents[node] - 1] + 1;
            deepest = depths[node] > deepest ? depths[node] : deepest;
        }
        return deepest;
    }

    void write(TableWriter out) {
        out.ints(ids.toArray()).longs(edges);
    }

    /** Returns the node that {@code c} leads to, or NONE. */
    int child(int node, char c) {
        long edge = edges[slot(key(node, c))];
        return edge == 0 ? NONE : (int) edge & NODE_MASK;
    }

    /** Returns the node that {@code text} leads to from the root, or NONE. */
    int node(String text) {
        int node = ROOT;
        for (int i = 0; i < text.length() && node != NONE; i++) {
            node = child(node, text.charAt(i));
        }
        return node;
    }

    /** Returns the id of the token that ends at {@code node}, or NONE. */
    int id(int node) {
        return ids.get(node);
    }

    private int addChild(int node, char c) {
        if (ids.size() > edges.length / 4 * 3) {
            grow();
        }
        int slot = slot(key(node, c));
        if (edges[slot] == 0) {
            edges[slot] = key(node, c) << NODE_BITS | ids.size();
            ids.add(NONE);
        }
        return (int) edges[slot] & NODE_MASK;
    }

    private void grow() {
        long[] old = edges;
        edges = new long[old.length * 2];
        for (long edge : old) {
            if (edge != 0) {
                edges[slot(edge >>> NODE_BITS)] = edge;
            }
        }
    }

    private static long key(int node, char c) {
        return ((long) node << Character.SIZE) | c;
    }

    /** {@link TokenizerTables} relies on this hash. */
    private int slot(long key) {
        int mask = edges.length - 1;
        int slot = (int) ((key * 0x9E3779B97F4A7C15L) >>> Long.numberOfLeadingZeros(mask));
        while (edges[slot] != 0 && (edges[slot] >>> NODE_BITS) != key) {
            slot = (slot + 1) & mask;
        }
        return slot;
    }
}
