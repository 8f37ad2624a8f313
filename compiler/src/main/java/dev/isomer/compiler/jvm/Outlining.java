package dev.isomer.compiler.jvm;

import dev.isomer.compiler.ir.Access;
import dev.isomer.compiler.ir.Index;
import dev.isomer.compiler.ir.Stmt;
import dev.isomer.compiler.ir.Uses;
import dev.isomer.compiler.ir.Value;
import dev.isomer.compiler.ir.Var;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;

/**
 * Cuts a phase into methods that suit HotSpot, each as a {@link Stmt.Block}. Unlike the blocks of lowering, these use
 * values and slices from outside.
 *
 * <p>HotSpot inlines only so much into one method, and allocates every vector that meets a call which it left. So the loops
 * of a heavy method become methods themselves, and so do stretches of a list that is still too heavy. And what a
 * block's code owes to the operands' shapes moves to its caller, so that the same {@link Piece} serves other shapes.
 */
final class Outlining {
    /** A weight is about 160 bytes of code from HotSpot's first compiler, which inlines all the checks of every access. */
    private static final double HEAVY = 160;

    /**
     * Not far beyond this, HotSpot's first compiler runs out of registers when it adds profiling, and the method may then never
     * reach the second. That is far worse than a call in every step of a loop.
     */
    private static final double TOO_HEAVY = 205;

    /** A loop lighter than this costs less than a call of it. */
    private static final double LIGHT = 30;

    private static final double SCALAR_ACCESS = 9;
    private static final double VECTOR_ACCESS = 6;
    private static final double ARRAY_ACCESS = 3;
    private static final double OPERATION = 0.75;

    /** Plain bytecode counts only towards the 8,000 bytes above which HotSpot compiles nothing. */
    private static final double PLAIN = 0.25;

    /** The most statements that move out of one block. Its caller has several blocks, and must stay short too. */
    private static final int MOST_MOVED = 48;

    /** The part of an index's constant that is a multiple of this is taken to come from a stride. */
    private static final long FAR = 128;

    private int variables;

    /** The scalars that {@link ByteProducts} is likely to load together. */
    private final Set<Value> words = new HashSet<>();

    /** The products whose unsigned side an earlier one has taken apart. */
    private final Set<Value> sharing = new HashSet<>();

    private final Map<Value, Integer> mentions;

    private Outlining(List<Stmt> phase) {
        mentions = Method.mentions(phase);
        Set<Value> unsigned = new HashSet<>();
        Method.all(phase).filter(ByteProducts::isProduct).forEach(stmt -> {
            Stmt.Special product = (Stmt.Special) stmt;
            words.add(product.operands().getLast());
            if (!unsigned.add(product.operands().getFirst())) {
                sharing.add(product.result());
            }
        });
    }

    static List<Stmt> of(List<Stmt> phase) {
        return new Outlining(phase).method(phase);
    }

    private List<Stmt> method(List<Stmt> body) {
        return chop(lighten(blocks(body)));
    }

    private static Stmt within(Stmt stmt, UnaryOperator<List<Stmt>> change) {
        return switch (stmt) {
            case Stmt.Loop s ->
                new Stmt.Loop(s.counter(), s.from(), s.to(), change.apply(s.setup()), change.apply(s.body()));
            case Stmt.If s -> new Stmt.If(s.left(), s.right(), change.apply(s.then()), change.apply(s.otherwise()));
            default -> stmt;
        };
    }

    private List<Stmt> blocks(List<Stmt> body) {
        List<Stmt> out = new ArrayList<>();
        for (Stmt stmt : body) {
            if (stmt instanceof Stmt.Block block) {
                List<Stmt> moved = new ArrayList<>();
                List<Stmt> kept = generalize(block.body(), moved);
                boolean moves = moved.size() <= MOST_MOVED;
                out.addAll(moves ? moved : List.of());
                out.add(new Stmt.Block(method(moves ? kept : block.body())));
            } else {
                out.add(within(stmt, this::blocks));
            }
        }
        return out;
    }

    /** Returns a block without its opening index arithmetic, strides and outermost trip counts, which go to {@code moved}. */
    private List<Stmt> generalize(List<Stmt> block, List<Stmt> moved) {
        List<Stmt> kept = new ArrayList<>();
        Set<Object> inside = new HashSet<>();
        for (Stmt stmt : strides(block, new HashMap<>(), moved)) {
            Set<Var> used = new HashSet<>();
            Uses.indices(stmt).forEach(index -> index.collect(used));
            boolean arithmetic =
                    stmt instanceof Stmt.Let || (stmt instanceof Stmt.Slice s && !inside.contains(s.parent()));
            if (arithmetic && Collections.disjoint(used, inside)) {
                moved.add(stmt);
                continue;
            }
            inside.addAll(Uses.defined(stmt));
            kept.add(
                    stmt instanceof Stmt.Loop s && s.to().isConstant()
                            ? new Stmt.Loop(s.counter(), s.from(), named(s.to().constant(), moved), s.setup(), s.body())
                            : stmt);
        }
        return kept;
    }

    private List<Stmt> strides(List<Stmt> body, Map<Long, Index> names, List<Stmt> moved) {
        UnaryOperator<Access> near = access -> {
            long far = access.index().constant() / FAR * FAR;
            return far == 0
                    ? access
                    : access.at(access.index().plus(-far).plus(names.computeIfAbsent(far, _ -> named(far, moved))));
        };
        List<Stmt> out = new ArrayList<>();
        for (Stmt stmt : body) {
            out.add(
                    switch (stmt) {
                        case Stmt.Load s -> new Stmt.Load(s.result(), near.apply(s.from()));
                        case Stmt.Store s -> new Stmt.Store(near.apply(s.to()), s.source());
                        default -> within(stmt, inner -> strides(inner, names, moved));
                    });
        }
        return out;
    }

    private Index named(long constant, List<Stmt> moved) {
        // Lowering numbers its variables from zero up.
        Var variable = new Var(--variables, "shape", Var.Kind.LOCAL, -1, -Index.FAR, Index.FAR);
        moved.add(new Stmt.Let(variable, Index.of(constant)));
        return Index.of(variable);
    }

    private List<Stmt> lighten(List<Stmt> body) {
        double all = weight(body);
        if (all <= HEAVY) {
            return body;
        }
        // A method that is little more than one loop keeps it.
        List<Stmt> out = new ArrayList<>();
        for (Stmt stmt : body) {
            boolean alone = all - weight(List.of(stmt)) < LIGHT;
            out.add(
                    alone
                            ? within(stmt, this::cutLoops)
                            : cutLoops(List.of(stmt)).getFirst());
        }
        return out;
    }

    private List<Stmt> cutLoops(List<Stmt> body) {
        return body.stream()
                .map(stmt -> stmt instanceof Stmt.Loop && weight(List.of(stmt)) >= LIGHT
                        ? new Stmt.Block(chop(lighten(List.of(stmt))))
                        : within(stmt, this::cutLoops))
                .toList();
    }

    private List<Stmt> chop(List<Stmt> body) {
        List<Stmt> out = new ArrayList<>();
        List<Stmt> rest = body.stream().map(stmt -> within(stmt, this::chop)).toList();
        if (weight(rest) > TOO_HEAVY) {
            rest = rest.stream()
                    .map(stmt -> stmt instanceof Stmt.If ? within(stmt, this::apart) : stmt)
                    .toList();
        }
        for (int end; weight(rest) > TOO_HEAVY && (end = cut(rest)) > 0; rest = rest.subList(end, rest.size())) {
            // Only values come back from a block, so its index arithmetic goes before it.
            Map<Boolean, List<Stmt>> parts = rest.subList(0, end).stream()
                    .collect(Collectors.partitioningBy(stmt -> stmt instanceof Stmt.Let || stmt instanceof Stmt.Slice));
            out.addAll(parts.getOrDefault(true, List.of()));
            out.add(new Stmt.Block(parts.getOrDefault(false, List.of())));
        }
        out.addAll(rest);
        return out;
    }

    private List<Stmt> apart(List<Stmt> branch) {
        return weight(branch) < LIGHT ? branch : List.of(new Stmt.Block(branch));
    }

    /** Returns how many statements make a good block: where the fewest values cross its end. 0 if there is no such place. */
    private int cut(List<Stmt> body) {
        Map<Value, Integer> lastUses = new HashMap<>();
        for (int i = 0; i < body.size(); i++) {
            int position = i;
            Method.all(List.of(body.get(i)))
                    .forEach(stmt -> Uses.values(stmt).forEach(value -> lastUses.put(value, position)));
        }
        List<Integer> ends = new ArrayList<>();
        int best = 0;
        int fewest = Integer.MAX_VALUE;
        double weight = 0;
        for (int i = 0; i < body.size(); i++) {
            Stmt stmt = body.get(i);
            weight += weight(List.of(stmt));
            if (weight > HEAVY || stmt instanceof Stmt.ToIndex || stmt instanceof Stmt.LoadIndex) {
                break;
            }
            for (Object defined : stmt instanceof Stmt.Constant ? List.of() : Uses.defined(stmt)) {
                ends.add(defined instanceof Value value ? lastUses.getOrDefault(value, 0) : 0);
            }
            int position = i;
            ends.removeIf(end -> end <= position);
            if (weight >= HEAVY / 2 && ends.size() <= fewest) {
                fewest = ends.size();
                best = i + 1;
            }
        }
        return best;
    }

    /** Returns how many vectors go into a block or come out of it. */
    private int passed(Stmt.Block block) {
        int passed = 0;
        for (Map.Entry<Value, Integer> inside : Method.mentions(block.body()).entrySet()) {
            if (inside.getKey().vector() && !inside.getValue().equals(mentions.get(inside.getKey()))) {
                passed += inside.getKey().mutable() ? 2 : 1;
            }
        }
        return passed;
    }

    private double weight(List<Stmt> body) {
        double weight = 0;
        for (Stmt stmt : body) {
            weight += switch (stmt) {
                case Stmt.Load s when words.contains(s.result()) -> 2 * OPERATION;
                case Stmt.Load s -> s.from().lanes() != null ? VECTOR_ACCESS : SCALAR_ACCESS;
                case Stmt.Store s -> s.to().lanes() != null ? VECTOR_ACCESS : SCALAR_ACCESS;
                case Stmt.LoadIndex _ -> SCALAR_ACCESS;
                case Stmt.Block s -> ARRAY_ACCESS * (1 + passed(s));
                case Stmt.Special s when sharing.contains(s.result()) -> 4 * OPERATION;
                case Stmt.Special s ->
                    switch (s.kind()) {
                        case MULTIPLY_BYTES, SHUFFLE_BYTES, UPPER_HALF, JOIN_HALVES -> 8 * OPERATION;
                        default -> OPERATION;
                    };
                case Stmt.Select s -> s.result().vector() ? 2 * OPERATION : PLAIN;
                case Stmt.Apply s -> s.result().vector() ? OPERATION : PLAIN;
                default ->
                    PLAIN + Uses.bodies(stmt).stream().mapToDouble(this::weight).sum();
            };
        }
        return weight;
    }
}
