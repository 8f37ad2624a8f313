package dev.isomer.compiler.lower;

import dev.isomer.compiler.ir.Access;
import dev.isomer.compiler.ir.Atom;
import dev.isomer.compiler.ir.Buffer;
import dev.isomer.compiler.ir.Compound;
import dev.isomer.compiler.ir.Index;
import dev.isomer.compiler.ir.Routine;
import dev.isomer.compiler.ir.Stmt;
import dev.isomer.compiler.ir.Uses;
import dev.isomer.compiler.ir.Var;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Computes each piece of index arithmetic once, in the outermost scope where it can be.
 *
 * <p>Afterwards a {@code Let} or a {@code Slice} holds a sum of multiples of variables, or a {@code Let} holds one
 * compound of simple indices. Every other index is simple: a constant, or a variable plus a constant. Every access is to
 * a slice. Index arithmetic cannot fault, so it may move out of a branch or an empty loop; it does not leave a block.
 */
final class Addressing {
    /** A constant below this many elements fits an instruction's displacement. */
    private static final long NEAR = 1L << 28;

    private record Scope(List<Stmt> out, Map<Object, Object> known) {}

    private final Names names;
    private final boolean movesNames;
    private final List<Scope> scopes = new ArrayList<>();
    private final Map<Object, Integer> depths = new HashMap<>();
    private int block;

    /** @param movesNames whether named indices move outwards too. A GPU's thread has the registers to keep them. */
    Addressing(Names names, boolean movesNames) {
        this.names = names;
        this.movesNames = movesNames;
    }

    Routine.Phase run(Routine.Phase phase) {
        return phase.with(nested(phase.body(), null));
    }

    private void open(@Nullable Var counter) {
        scopes.add(new Scope(new ArrayList<>(), new HashMap<>()));
        if (counter != null) {
            depths.put(counter, scopes.size() - 1);
        }
    }

    private List<Stmt> nested(List<Stmt> body, @Nullable Var counter) {
        open(counter);
        append(body);
        return scopes.removeLast().out();
    }

    private void append(List<Stmt> body) {
        for (Stmt stmt : body) {
            Stmt rewritten = rewrite(stmt);
            int depth = movesNames && rewritten instanceof Stmt.Let let ? deepest(let.index()) : scopes.size() - 1;
            scopes.get(depth).out().add(rewritten);
            if (!(stmt instanceof Stmt.Loop) && Uses.defined(stmt).size() == 1) {
                depths.put(Uses.defined(stmt).getFirst(), depth);
            }
        }
    }

    private Stmt rewrite(Stmt stmt) {
        return switch (stmt) {
            case Stmt.Load s -> new Stmt.Load(s.result(), access(s.from()));
            case Stmt.Store s -> new Stmt.Store(access(s.to()), s.source());
            case Stmt.FromIndex s -> new Stmt.FromIndex(s.result(), simple(s.index()));
            case Stmt.Transpose s -> new Stmt.Transpose(s.results(), access(s.from()), simple(s.stride()));
            case Stmt.Gather s -> new Stmt.Gather(s.results(), access(s.from()), s.offsets());
            case Stmt.Prefetch s -> new Stmt.Prefetch(access(s.at()), s.locality());
            case Stmt.Let s -> new Stmt.Let(s.result(), simple(s.index()));
            case Stmt.LoadIndex s -> new Stmt.LoadIndex(s.result(), access(s.from()));
            case Stmt.If s ->
                new Stmt.If(simple(s.left()), simple(s.right()), nested(s.then(), null), nested(s.otherwise(), null));
            case Stmt.Loop s -> {
                Index from = simple(s.from());
                Index to = simple(s.to());
                open(null);
                append(s.setup());
                List<Stmt> body = nested(s.body(), s.counter());
                yield new Stmt.Loop(s.counter(), from, to, scopes.removeLast().out(), body);
            }
            case Stmt.Block s -> {
                int outer = block;
                block = scopes.size();
                List<Stmt> body = nested(s.body(), null);
                block = outer;
                yield new Stmt.Block(body);
            }
            default -> stmt;
        };
    }

    private int depth(Object defined) {
        return Math.max(block, depths.getOrDefault(defined, 0));
    }

    /** Returns the depth of the deepest variable of a sum of variables. */
    private int deepest(Index sum) {
        int depth = block;
        for (int i = 0; i < sum.terms(); i++) {
            depth = Math.max(depth, depth(sum.atom(i)));
        }
        return depth;
    }

    private Index let(Index value, int depth) {
        Scope scope = scopes.get(depth);
        Var result = (Var) scope.known().get(value);
        if (result == null) {
            result = names.standingFor(value);
            scope.out().add(new Stmt.Let(result, value));
            scope.known().put(value, result);
            depths.put(result, depth);
        }
        return Index.of(result);
    }

    private Index variable(Atom atom) {
        if (!(atom instanceof Compound compound)) {
            return Index.of(atom);
        }
        for (Scope scope : scopes.subList(block, scopes.size())) {
            if (scope.known().get(compound) instanceof Index known) {
                return known;
            }
        }
        Index left = simple(compound.left());
        Index right = simple(compound.right());
        int depth = Math.max(deepest(left), deepest(right));
        Index result = let(compound.renamed(left, right), depth);
        scopes.get(depth).known().put(compound, result);
        return result;
    }

    /** Returns the terms of an index as sums of variables, by the depth at which each is known. */
    private Index[] levels(Index index) {
        Index[] levels = new Index[scopes.size()];
        Arrays.fill(levels, Index.ZERO);
        for (int i = 0; i < index.terms(); i++) {
            Index term = variable(index.atom(i)).times(index.factor(i));
            levels[deepest(term)] = levels[deepest(term)].plus(term);
        }
        return levels;
    }

    private Index named(Index sum, int depth) {
        return sum.isConstant() || (sum.terms() == 1 && sum.factor(0) == 1) ? sum : let(sum, depth);
    }

    private Index simple(Index index) {
        Index[] levels = levels(index);
        Index sum = Index.ZERO;
        for (int depth = block; depth < levels.length; depth++) {
            sum = named(sum.plus(levels[depth]), depth);
        }
        return sum.plus(index.constant());
    }

    /** All that is known outside the current scope goes into the slice, so that a loop adds just one variable. */
    private Access access(Access access) {
        Index[] levels = levels(access.index());
        long constant = access.index().constant();
        long far = Math.abs(constant) < NEAR ? 0 : constant;
        int here = levels.length - 1;
        Buffer buffer = slice(access.buffer(), here == block ? Index.of(far) : levels[block].plus(far), block);
        for (int depth = block + 1; depth < here; depth++) {
            // The rows of a tile mostly move by the same offset, so it is named.
            buffer = levels[depth].isConstant() ? buffer : slice(buffer, named(levels[depth], depth), depth);
        }
        Index lanes = access.lanes() != null ? simple(access.lanes()) : null;
        return new Access(buffer, access.type(), named(levels[here], here).plus(constant - far), lanes);
    }

    private Buffer slice(Buffer parent, Index offset, int depth) {
        Scope scope = scopes.get(depth);
        Object key = List.of(parent, offset);
        Buffer result = (Buffer) scope.known().get(key);
        if (result == null) {
            result = names.buffer(parent.name(), Buffer.Scope.SLICE, -1, parent.elementBytes());
            scope.out().add(new Stmt.Slice(result, parent, offset));
            scope.known().put(key, result);
        }
        return result;
    }
}
