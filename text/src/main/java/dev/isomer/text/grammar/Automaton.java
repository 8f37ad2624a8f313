package dev.isomer.text.grammar;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.IntFunction;
import java.util.function.IntPredicate;
import java.util.stream.IntStream;

/**
 * A complete deterministic automaton over the code points other than surrogates, which starts in state 0. Code points
 * that it never tells apart are of one kind. Immutable.
 */
final class Automaton {
    /** Splits the code points into intervals, and gives each a kind. */
    static final class Alphabet {
        private final int[] starts;
        private final int[] kinds;

        /** One code point of each kind. */
        private final int[] samples;

        /** Cuts at {@code cuts}, and gives one kind to the intervals whose first code points have equal signatures. */
        Alphabet(IntStream cuts, IntFunction<Object> signature) {
            starts = IntStream.concat(cuts, IntStream.of(0, Character.MIN_SURROGATE, Character.MAX_SURROGATE + 1))
                    .filter(c -> c <= Character.MIN_SURROGATE || (c > Character.MAX_SURROGATE && c < CodePoints.END))
                    .sorted()
                    .distinct()
                    .toArray();
            kinds = new int[starts.length];
            Map<Object, Integer> known = new HashMap<>();
            List<Integer> firsts = new ArrayList<>();
            for (int i = 0; i < starts.length; i++) {
                kinds[i] = starts[i] == Character.MIN_SURROGATE
                        ? -1
                        : known.computeIfAbsent(signature.apply(starts[i]), _ -> firsts.size());
                if (kinds[i] == firsts.size()) {
                    firsts.add(starts[i]);
                }
            }
            samples = firsts.stream().mapToInt(c -> c).toArray();
        }

        private int interval(int codePoint) {
            int at = Arrays.binarySearch(starts, codePoint);
            return at >= 0 ? at : -at - 2;
        }

        private int kind(int codePoint) {
            return kinds[interval(codePoint)];
        }
    }

    /** An automaton whose states are values, and are found by following it. */
    interface Rules<S> {
        S next(S state, int codePoint);

        boolean accepts(S state);
    }

    static final Automaton ALL =
            new Automaton(new Alphabet(IntStream.empty(), _ -> 0), new int[][] {{0}}, BitSet.valueOf(new long[] {1}));

    private final Alphabet alphabet;
    private final int[][] table;
    private final BitSet accepting;

    private Automaton(Alphabet alphabet, int[][] table, BitSet accepting) {
        this.alphabet = alphabet;
        this.table = table;
        this.accepting = accepting;
    }

    static <S> Automaton explore(Alphabet alphabet, S start, Rules<S> rules, GrammarBudget budget) {
        List<S> states = new ArrayList<>(List.of(start));
        Map<S, Integer> numbers = new HashMap<>(Map.of(start, 0));
        List<int[]> table = new ArrayList<>();
        BitSet accepting = new BitSet();
        for (int at = 0; at < states.size(); at++) {
            budget.spend(20 + 2L * alphabet.samples.length);
            int[] row = new int[alphabet.samples.length];
            for (int kind = 0; kind < row.length; kind++) {
                S next = rules.next(states.get(at), alphabet.samples[kind]);
                row[kind] = numbers.computeIfAbsent(next, _ -> states.size());
                if (row[kind] == states.size()) {
                    states.add(next);
                }
            }
            table.add(row);
            accepting.set(at, rules.accepts(states.get(at)));
        }
        return new Automaton(alphabet, table.toArray(int[][]::new), accepting);
    }

    /** Returns the automaton of exactly {@code texts}. */
    static Automaton of(Collection<String> texts, GrammarBudget budget) {
        List<Map<Integer, Integer>> trie = new ArrayList<>(List.of(new HashMap<>()));
        Set<Integer> used = new HashSet<>();
        Set<Integer> ends = new HashSet<>();
        for (String text : texts) {
            budget.spend(10L * text.length());
            int node = 0;
            for (int c : text.codePoints().toArray()) {
                used.add(c);
                node = trie.get(node).computeIfAbsent(c, _ -> trie.size());
                if (node == trie.size()) {
                    trie.add(new HashMap<>());
                }
            }
            ends.add(node);
        }
        Alphabet alphabet =
                new Alphabet(used.stream().flatMapToInt(c -> IntStream.of(c, c + 1)), c -> used.contains(c) ? c : -1);
        Rules<Integer> rules = new Rules<>() {
            @Override
            public Integer next(Integer node, int codePoint) {
                return node < 0 ? -1 : trie.get(node).getOrDefault(codePoint, -1);
            }

            @Override
            public boolean accepts(Integer node) {
                return ends.contains(node);
            }
        };
        return explore(alphabet, 0, rules, budget);
    }

    Automaton complement() {
        BitSet flipped = (BitSet) accepting.clone();
        flipped.flip(0, table.length);
        return new Automaton(alphabet, table, flipped);
    }

    Automaton and(Automaton other, GrammarBudget budget) {
        if (equals(ALL)) {
            return other;
        }
        record Pair(int left, int right) {}
        budget.spend(alphabet.starts.length + (long) other.alphabet.starts.length);
        Alphabet both = new Alphabet(
                IntStream.concat(Arrays.stream(alphabet.starts), Arrays.stream(other.alphabet.starts)),
                c -> new Pair(alphabet.kind(c), other.alphabet.kind(c)));
        Rules<Pair> rules = new Rules<>() {
            @Override
            public Pair next(Pair state, int c) {
                return new Pair(Automaton.this.next(state.left(), c), other.next(state.right(), c));
            }

            @Override
            public boolean accepts(Pair state) {
                return accepting.get(state.left()) && other.accepts(state.right());
            }
        };
        return explore(both, new Pair(0, 0), rules, budget);
    }

    boolean accepts(int state) {
        return accepting.get(state);
    }

    int next(int state, int codePoint) {
        return table[state][alphabet.kind(codePoint)];
    }

    /** Returns whether a code point from {@code first} to {@code last} leads to a state that is {@code wanted}. */
    boolean anyNext(int state, int first, int last, IntPredicate wanted) {
        if (first > last) {
            return false;
        }
        for (int i = alphabet.interval(first); i < alphabet.starts.length && alphabet.starts[i] <= last; i++) {
            if (alphabet.kinds[i] >= 0 && wanted.test(table[state][alphabet.kinds[i]])) {
                return true;
            }
        }
        return false;
    }

    boolean matches(String text) {
        int state = 0;
        for (int c : text.codePoints().toArray()) {
            state = next(state, c);
        }
        return accepts(state);
    }

    /** Returns, for each state, the distinct states that it leads to. */
    int[][] successors() {
        return Arrays.stream(table)
                .map(row -> Arrays.stream(row).distinct().toArray())
                .toArray(int[][]::new);
    }
}
