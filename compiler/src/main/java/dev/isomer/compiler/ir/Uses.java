package dev.isomer.compiler.ir;

import java.util.List;
import org.jspecify.annotations.Nullable;

/** What a statement reads and defines itself, leaving out the statements inside it. */
public final class Uses {
    private Uses() {}

    public static List<Value> values(Stmt stmt) {
        return switch (stmt) {
            case Stmt.Apply s -> s.operands();
            case Stmt.Special s -> s.operands();
            case Stmt.Select s -> List.of(s.left(), s.right(), s.then(), s.otherwise());
            case Stmt.Assign s -> List.of(s.source());
            case Stmt.Store s -> List.of(s.source());
            case Stmt.ToIndex s -> List.of(s.source());
            case Stmt.Gather s -> List.of(s.offsets());
            default -> List.of();
        };
    }

    public static @Nullable Access access(Stmt stmt) {
        return switch (stmt) {
            case Stmt.Load s -> s.from();
            case Stmt.Transpose s -> s.from();
            case Stmt.Gather s -> s.from();
            case Stmt.Store s -> s.to();
            case Stmt.Prefetch s -> s.at();
            case Stmt.LoadIndex s -> s.from();
            default -> null;
        };
    }

    public static List<Index> indices(Stmt stmt) {
        Access access = access(stmt);
        return switch (stmt) {
            case Stmt.FromIndex s -> List.of(s.index());
            case Stmt.Transpose s -> List.of(s.from().index(), s.stride());
            case Stmt.Let s -> List.of(s.index());
            case Stmt.Slice s -> List.of(s.offset());
            case Stmt.Loop s -> List.of(s.from(), s.to());
            case Stmt.If s -> List.of(s.left(), s.right());
            default -> {
                if (access == null) {
                    yield List.of();
                }
                yield access.lanes() != null ? List.of(access.index(), access.lanes()) : List.of(access.index());
            }
        };
    }

    /** Returns the values, variables and buffers that the statement defines. */
    public static List<?> defined(Stmt stmt) {
        return switch (stmt) {
            case Stmt.Constant s -> List.of(s.result());
            case Stmt.LaneNumbers s -> List.of(s.result());
            case Stmt.FromIndex s -> List.of(s.result());
            case Stmt.Apply s -> List.of(s.result());
            case Stmt.Special s -> List.of(s.result());
            case Stmt.Select s -> List.of(s.result());
            case Stmt.Assign s -> List.of(s.target());
            case Stmt.Load s -> List.of(s.result());
            case Stmt.Transpose s -> s.results();
            case Stmt.Gather s -> s.results();
            case Stmt.Let s -> List.of(s.result());
            case Stmt.ToIndex s -> List.of(s.result());
            case Stmt.LoadIndex s -> List.of(s.result());
            case Stmt.Slice s -> List.of(s.result());
            case Stmt.Loop s -> List.of(s.counter());
            case Stmt.Store _, Stmt.Prefetch _, Stmt.If _, Stmt.Block _, Stmt.Barrier _ -> List.of();
        };
    }

    /** Returns the lists of statements directly inside this one. */
    public static List<List<Stmt>> bodies(Stmt stmt) {
        if (stmt instanceof Stmt.Loop loop) {
            return List.of(loop.setup(), loop.body());
        } else if (stmt instanceof Stmt.If branch) {
            return List.of(branch.then(), branch.otherwise());
        }
        return stmt instanceof Stmt.Block block ? List.of(block.body()) : List.of();
    }
}
