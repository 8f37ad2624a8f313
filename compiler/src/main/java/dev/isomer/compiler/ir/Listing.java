package dev.isomer.compiler.ir;

import dev.isomer.compiler.lang.Bits;
import java.util.List;

/** Prints a routine. */
final class Listing {
    private final StringBuilder text = new StringBuilder();

    private Listing() {}

    static String of(Routine routine) {
        Listing listing = new Listing();
        listing.line(0, "routine " + routine.name());
        for (Routine.Derived derived : routine.derived()) {
            listing.line(1, "argument " + derived.slot() + " = " + derived.value());
        }
        for (Routine.Phase phase : routine.phases()) {
            listing.nested(1, "phase " + phase.stage() + ", " + phase.block() + " < " + phase.blocks(), phase.body());
        }
        return listing.text.toString();
    }

    private void line(int depth, String line) {
        text.repeat("  ", depth).append(line).append('\n');
    }

    private void nested(int depth, String head, List<Stmt> body) {
        if (!body.isEmpty()) {
            line(depth, head);
        }
        for (Stmt stmt : body) {
            print(depth + 1, stmt);
        }
    }

    private void print(int depth, Stmt stmt) {
        switch (stmt) {
            case Stmt.Constant s ->
                line(depth, s.result() + " = " + Bits.text(s.result().type(), s.bits()));
            case Stmt.LaneNumbers s -> line(depth, s.result() + " = lane");
            case Stmt.FromIndex s -> line(depth, s.result() + " = " + s.index());
            case Stmt.Apply s -> line(depth, s.result() + " = " + s.op() + " " + s.operands());
            case Stmt.Special s -> line(depth, s.result() + " = " + s.kind() + " " + s.operands());
            case Stmt.Select s ->
                line(
                        depth,
                        s.result() + " = " + s.left() + " " + s.test().symbol() + " " + s.right() + " ? " + s.then()
                                + " : " + s.otherwise());
            case Stmt.Assign s -> line(depth, s.target() + " := " + s.source());
            case Stmt.Load s -> line(depth, s.result() + " = " + s.from());
            case Stmt.Transpose s -> line(depth, s.results() + " = transpose " + s.from() + " every " + s.stride());
            case Stmt.Gather s -> line(depth, s.results() + " = gather " + s.from() + " at " + s.offsets());
            case Stmt.Store s -> line(depth, s.to() + " := " + s.source());
            case Stmt.Prefetch s -> line(depth, "prefetch " + s.at() + " to " + s.locality());
            case Stmt.Let s -> line(depth, s.result() + " = " + s.index());
            case Stmt.ToIndex s -> line(depth, s.result() + " = " + s.source());
            case Stmt.LoadIndex s -> line(depth, s.result() + " = " + s.from());
            case Stmt.Slice s -> line(depth, s.result() + " = " + s.parent() + " from " + s.offset());
            case Stmt.Loop s -> {
                nested(depth, "setup", s.setup());
                nested(depth, "for " + s.counter() + " from " + s.from() + " to " + s.to(), s.body());
            }
            case Stmt.If s -> {
                nested(depth, "if " + s.left() + " <= " + s.right(), s.then());
                nested(depth, "if " + s.left() + " > " + s.right(), s.otherwise());
            }
            case Stmt.Barrier _ -> line(depth, "barrier");
            case Stmt.Block s -> nested(depth, "block", s.body());
        }
    }
}
