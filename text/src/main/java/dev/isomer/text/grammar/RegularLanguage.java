package dev.isomer.text.grammar;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** An automaton, with the lengths in which each of its states can reach the end. Immutable. */
final class RegularLanguage {
    /** Every string, of every length. */
    static final RegularLanguage ANY = new RegularLanguage(Automaton.ALL, new int[0][]);

    private static final int NEVER = Integer.MAX_VALUE;

    private final Automaton automaton;

    /** By a least length and a state: the length of the shortest way to the end that is at least so long. */
    private final int[][] shortest;

    private final int longestDetour;
    private final Object identity = new Object();

    private RegularLanguage(Automaton automaton, int[][] shortest) {
        this.automaton = automaton;
        this.shortest = shortest;
        longestDetour = Arrays.stream(shortest)
                .flatMapToInt(Arrays::stream)
                .filter(length -> length != NEVER)
                .max()
                .orElse(0);
    }

    /** Returns the language of {@code automaton}, for strings that must have up to {@code least} code points. */
    static RegularLanguage of(Automaton automaton, int least, GrammarBudget budget) {
        int[][] successors = automaton.successors();
        budget.spend((least + 4L)
                * (4
                        + Arrays.stream(successors)
                                .mapToLong(next -> 1 + next.length)
                                .sum()));
        int[][] shortest = new int[least + 1][];
        shortest[0] = distances(automaton, successors);
        for (int length = 1; length <= least; length++) {
            shortest[length] = new int[successors.length];
            for (int state = 0; state < successors.length; state++) {
                int best = NEVER;
                for (int next : successors[state]) {
                    best = Math.min(best, shortest[length - 1][next]);
                }
                shortest[length][state] = best == NEVER ? NEVER : best + 1;
            }
        }
        return new RegularLanguage(automaton, shortest);
    }

    private static int[] distances(Automaton automaton, int[][] successors) {
        Map<Integer, List<Integer>> sources = new HashMap<>();
        int[] distances = new int[successors.length];
        Deque<Integer> reached = new ArrayDeque<>();
        for (int state = 0; state < successors.length; state++) {
            for (int next : successors[state]) {
                sources.computeIfAbsent(next, _ -> new ArrayList<>()).add(state);
            }
            distances[state] = automaton.accepts(state) ? 0 : NEVER;
            if (distances[state] == 0) {
                reached.add(state);
            }
        }
        while (!reached.isEmpty()) {
            int state = reached.remove();
            for (int source : sources.getOrDefault(state, List.of())) {
                if (distances[source] == NEVER) {
                    distances[source] = distances[state] + 1;
                    reached.add(source);
                }
            }
        }
        return distances;
    }

    /** Returns what stands for this language in a cache, and keeps nothing of it alive. */
    Object identity() {
        return identity;
    }

    Automaton automaton() {
        return automaton;
    }

    /** Returns whether {@code least} to {@code most} more code points can lead from {@code state} to the end. */
    boolean canEnd(int state, int least, int most) {
        int length = shortest.length == 0 ? least : shortest[least][state];
        return length != NEVER && length <= most;
    }

    /** Returns a length that is enough to reach the end from any state that can. */
    int longestDetour() {
        return longestDetour;
    }
}
