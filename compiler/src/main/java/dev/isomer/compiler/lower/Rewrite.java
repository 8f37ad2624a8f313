package dev.isomer.compiler.lower;

import dev.isomer.compiler.ir.Routine;
import dev.isomer.compiler.ir.Stmt;
import java.util.ArrayList;
import java.util.List;

/** A pass that rewrites each list of statements by itself, the inner ones first. */
abstract class Rewrite {
    abstract List<Stmt> rewrite(List<Stmt> statements);

    final Routine.Phase run(Routine.Phase phase) {
        return phase.with(run(phase.body()));
    }

    final List<Stmt> run(List<Stmt> statements) {
        List<Stmt> out = new ArrayList<>(statements.size());
        for (Stmt stmt : statements) {
            if (stmt instanceof Stmt.Loop loop) {
                out.add(new Stmt.Loop(loop.counter(), loop.from(), loop.to(), run(loop.setup()), run(loop.body())));
            } else if (stmt instanceof Stmt.If branch) {
                out.add(new Stmt.If(branch.left(), branch.right(), run(branch.then()), run(branch.otherwise())));
            } else {
                out.add(stmt instanceof Stmt.Block block ? new Stmt.Block(run(block.body())) : stmt);
            }
        }
        return rewrite(out);
    }
}
