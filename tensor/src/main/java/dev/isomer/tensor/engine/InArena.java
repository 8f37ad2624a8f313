package dev.isomer.tensor.engine;

import dev.isomer.compiler.ElementType;
import dev.isomer.tensor.ops.Call;
import dev.isomer.tensor.ops.Use;
import java.lang.foreign.Arena;

/** Allocates each result in the caller's arena. */
final class InArena extends Vocabulary {
    private final Session session;
    private final Arena arena;

    InArena(Session session, Arena arena) {
        this.session = session;
        this.arena = arena;
    }

    @Override
    public Vocabulary intermediates() {
        return session;
    }

    @Override
    public View result(ElementType type, long[] shape, boolean anyStrides) {
        return Views.zeros(arena, type, shape);
    }

    @Override
    public View submit(Use use, Call call) {
        return session.submit(use, call);
    }
}
