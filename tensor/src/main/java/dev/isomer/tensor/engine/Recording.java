package dev.isomer.tensor.engine;

import dev.isomer.compiler.ElementType;
import dev.isomer.tensor.ops.Call;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * Ops that are kept instead of run. Their results have shapes but no memory until {@link #finish}, which gives one
 * stretch of a workspace to results that are never live together. Every other operand must be in native memory.
 */
public final class Recording extends Vocabulary {
    private static final int ALIGNMENT = 64;

    /** The bytes of the workspace that a result holds until the call numbered {@code lastUse} has run. */
    private record Stretch(long start, long end, int lastUse) {}

    private final Session session;
    private final List<Call> calls = new ArrayList<>();
    private final Map<Place, Integer> lastUses = new HashMap<>();

    public Recording(Session session) {
        this.session = session;
    }

    @Override
    public int workers() {
        return session.workers();
    }

    @Override
    public View result(ElementType type, long[] shape, boolean anyStrides) {
        Place place = new Place(Views.size(Views.checked(shape)) * type.bytes());
        lastUses.put(place, calls.size());
        return Views.dense(place, type, shape);
    }

    @Override
    public void submit(Call call) {
        for (View operand : call.operands().values()) {
            lastUses.replace(operand.place, calls.size());
        }
        calls.add(call);
    }

    /** Returns the calls so far. */
    public List<Call> calls() {
        return List.copyOf(calls);
    }

    /** Compiles and checks every call. {@code kept} can be read after each run of the program. */
    public Program finish(View kept) {
        lastUses.replace(kept.place, calls.size());
        Map<Place, Long> offsets = new HashMap<>();
        List<Stretch> held = new ArrayList<>();
        long bytes = 0;
        for (int i = 0; i < calls.size(); i++) {
            Place place = calls.get(i).result().place;
            Integer lastUse = lastUses.get(place);
            if (lastUse != null && !offsets.containsKey(place)) {
                Stretch stretch = firstFit(held, i, Math.ceilDiv(place.bytes, ALIGNMENT) * ALIGNMENT, lastUse);
                offsets.put(place, stretch.start());
                bytes = Math.max(bytes, stretch.end());
            }
        }
        Holdings.Slab workspace = session.allocate("a program's workspace", bytes);
        offsets.forEach((place, offset) -> place.assign(workspace.memory().asSlice(offset, place.bytes)));
        try {
            return new Program(session, calls, workspace);
        } catch (RuntimeException failure) {
            workspace.close();
            throw failure;
        }
    }

    /** Takes the lowest free stretch, keeping {@code held} in order of address. */
    private static Stretch firstFit(List<Stretch> held, int now, long size, int lastUse) {
        held.removeIf(stretch -> stretch.lastUse() < now);
        long start = 0;
        int position = 0;
        while (position < held.size() && held.get(position).start() < start + size) {
            start = held.get(position++).end();
        }
        held.add(position, new Stretch(start, start + size, lastUse));
        return held.get(position);
    }
}
