package dev.isomer.text.grammar;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Collections;
import java.util.Deque;
import java.util.HashSet;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Turns a pattern into the automaton of the strings that contain a match, by Thompson's and the subset constructions. */
final class PatternCompiler implements Automaton.Rules<List<Integer>> {
    /** Reads one of {@code set}, or else reads nothing, and then only at {@code anchor} if there is one. */
    private record State(@Nullable CodePoints set, PatternParser.@Nullable Anchor anchor, List<Integer> next) {}

    private static final int MATCH = 0;

    /** Stands for the start of the string, which differs from a later place with the same states. */
    private static final List<Integer> START = List.of(-1);

    private final List<State> states = new ArrayList<>();
    private final GrammarBudget budget;
    private final int entry;

    private PatternCompiler(PatternParser.Node tree, GrammarBudget budget) {
        this.budget = budget;
        states.add(new State(CodePoints.ALL, null, List.of(MATCH)));
        PatternParser.Node skipped =
                new PatternParser.Repeat(new PatternParser.Chars(CodePoints.ALL), 0, Subschema.UNBOUNDED);
        entry = build(skipped, build(tree, MATCH));
    }

    static Automaton compile(String pattern, String place, GrammarBudget budget) {
        PatternParser.Node tree = PatternParser.parse(pattern, place, budget);
        Automaton automaton = new PatternCompiler(tree, budget).automaton();
        if (tree instanceof PatternParser.Sequence(List<PatternParser.Node> parts)) {
            for (PatternParser.Node part : parts) {
                if (part instanceof PatternParser.Lookahead(PatternParser.Node body, boolean negative)) {
                    PatternParser.Node anchored = new PatternParser.Sequence(List.of(PatternParser.Anchor.START, body));
                    Automaton ahead = new PatternCompiler(anchored, budget).automaton();
                    automaton = automaton.and(negative ? ahead.complement() : ahead, budget);
                }
            }
        }
        return automaton;
    }

    /** Returns a state that matches {@code node} and goes on to {@code next}. */
    private int build(PatternParser.Node node, int next) {
        budget.spend(20);
        return switch (node) {
            case PatternParser.Chars(CodePoints set) -> add(new State(set, null, List.of(next)));
            case PatternParser.Anchor anchor -> add(new State(null, anchor, List.of(next)));
            case PatternParser.Lookahead _ -> next;
            case PatternParser.Choice(List<PatternParser.Node> choices) ->
                fork(choices.stream().map(choice -> build(choice, next)).toList());
            case PatternParser.Sequence(List<PatternParser.Node> parts) -> {
                int first = next;
                for (PatternParser.Node part : parts.reversed()) {
                    first = build(part, first);
                }
                yield first;
            }
            case PatternParser.Repeat(PatternParser.Node item, int least, int most) -> {
                int first = next;
                if (most == Subschema.UNBOUNDED) {
                    List<Integer> loop = new ArrayList<>(List.of(next));
                    first = fork(loop);
                    loop.add(build(item, first));
                } else {
                    for (int i = least; i < most; i++) {
                        first = fork(List.of(build(item, first), next));
                    }
                }
                for (int i = 0; i < least; i++) {
                    first = build(item, first);
                }
                yield first;
            }
        };
    }

    private int fork(List<Integer> next) {
        return add(new State(null, null, next));
    }

    private int add(State state) {
        states.add(state);
        return states.size() - 1;
    }

    private Automaton automaton() {
        Set<CodePoints> used = Collections.newSetFromMap(new IdentityHashMap<>());
        for (State state : states) {
            if (state.set() != null) {
                used.add(state.set());
            }
        }
        List<CodePoints> sets = List.copyOf(new HashSet<>(used));
        Automaton.Alphabet alphabet = new Automaton.Alphabet(sets.stream().flatMapToInt(CodePoints::edges), c -> {
            budget.spend(sets.size());
            BitSet signature = new BitSet();
            for (int i = 0; i < sets.size(); i++) {
                signature.set(i, sets.get(i).contains(c));
            }
            return signature;
        });
        return Automaton.explore(alphabet, START, this, budget);
    }

    @Override
    public List<Integer> next(List<Integer> subset, int codePoint) {
        List<Integer> moved = new ArrayList<>();
        budget.spend(subset.size());
        for (int number : subset.equals(START) ? closure(List.of(entry), true, false) : subset) {
            State state = states.get(number);
            if (state.set() != null && state.set().contains(codePoint)) {
                moved.addAll(state.next());
            }
        }
        return closure(moved, false, false);
    }

    @Override
    public boolean accepts(List<Integer> subset) {
        boolean atStart = subset.equals(START);
        return closure(atStart ? List.of(entry) : subset, atStart, true).contains(MATCH);
    }

    /** Returns the states that wait for a code point or for the end, and are reached without reading. */
    private List<Integer> closure(List<Integer> from, boolean atStart, boolean atEnd) {
        Set<Integer> seen = new HashSet<>();
        List<Integer> waiting = new ArrayList<>();
        Deque<Integer> open = new ArrayDeque<>(from);
        while (!open.isEmpty()) {
            budget.spend(1);
            int number = open.remove();
            if (number == MATCH) {
                return List.of(MATCH);
            }
            if (!seen.add(number)) {
                continue;
            }
            State state = states.get(number);
            if (state.set() != null || (state.anchor() == PatternParser.Anchor.END && !atEnd)) {
                waiting.add(number);
            } else if (state.anchor() != PatternParser.Anchor.START || atStart) {
                open.addAll(state.next());
            }
        }
        Collections.sort(waiting);
        return waiting;
    }
}
