package dev.isomer.compiler.lower;

import dev.isomer.compiler.ir.Bounds;
import dev.isomer.compiler.ir.Index;
import dev.isomer.compiler.ir.Routine;
import dev.isomer.compiler.ir.Stmt;
import dev.isomer.compiler.ir.Var;
import dev.isomer.compiler.lang.AxisNode;
import dev.isomer.compiler.lang.Definition;
import dev.isomer.compiler.lang.Fold;
import dev.isomer.compiler.lang.Node;
import dev.isomer.compiler.lang.Recurrence;
import dev.isomer.compiler.lang.StageArray;
import dev.isomer.compiler.lang.StateArray;
import dev.isomer.compiler.schedule.InnerPacks;
import dev.isomer.compiler.schedule.KeyRuns;
import dev.isomer.compiler.schedule.Loop;
import dev.isomer.compiler.schedule.Nest;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Emits the loops of one stage over one region, with the stages that are computed at them. */
final class NestLowering {
    private static final int MOST_IDLE = 512;
    private static final int MOST_UNROLLED_TURNS = 8;

    private final Unit unit;
    private final Nest nest;
    private final Emitter code;
    private final List<Loop> loops;
    private final Position start;

    /** The threads that its bound loops are dealt to. A stage that is computed at a loop has none of its own. */
    private @Nullable Team team;

    /** A loop that is open, as {@link #loops} has them, with its counter. */
    private record Opened(Index counter, Index count) {}

    private final List<Opened> opened = new ArrayList<>();

    /** What is known of the tile while one side of a peeled loop is emitted. */
    private TileLowering.@Nullable Fit fit;

    private NestLowering(Unit unit, Nest nest, Emitter code, List<Box> region, boolean together) {
        this.unit = unit;
        this.nest = nest;
        this.code = code;
        this.loops = unit.outerLoops(nest);
        Map<String, Box> regions = new HashMap<>();
        for (int d = 0; d < region.size(); d++) {
            regions.put(nest.stage().axes().get(d).name(), region.get(d));
        }
        for (Loop loop : loops) {
            if (loop.fold() && !regions.containsKey(loop.axis())) {
                // Even an empty fold takes one step here, which stores the result.
                Index extent = unit.memory()
                        .extent(nest.foldsOver(loop.axis()).getFirst().axis());
                regions.put(loop.axis(), new Box(Index.ZERO, extent.max(Index.ONE)));
            }
        }
        this.start = new Position(nest, unit.machine(), regions, Map.of());
        if (nest.host() == null || outlivesItsStep()) {
            nest.stage().parts().forEach(part -> unit.memory().placeWhole(part.target(), nest.layout()));
        } else {
            unit.memory().place(nest, region, together);
        }
    }

    /** Returns whether the stage is one of a recurrence that the next step, a later stage or the caller reads. */
    private boolean outlivesItsStep() {
        Definition definition = unit.schedule().definition();
        StageArray stage = nest.stage();
        Recurrence recurrence = definition.recurrence(stage);
        return recurrence != null
                && (stage.target() instanceof StateArray
                        || definition.isOutput(stage)
                        || unit.schedule().nests().stream()
                                .anyMatch(reader ->
                                        !recurrence.stages().contains(reader.stage()) && reader.reads(stage.name())));
    }

    /** Lowers a stage that is computed whole. The loops down to the last parallel one are numbered as blocks. */
    static Routine.Phase phase(Unit unit, Nest nest) {
        List<Stmt> body = new ArrayList<>();
        Emitter code = new Emitter(unit, body);
        NestLowering lowering = new NestLowering(
                unit, nest, code, unit.memory().whole(nest.stage().axes()), false);
        Team team = unit.threaded() ? Team.of(unit, lowering.start) : null;
        lowering.team = team;
        Var block = unit.names().local("block", 0, team == null ? Index.FAR - 1 : Integer.MAX_VALUE);
        List<Index> counts = lowering.loops.subList(0, nest.blockLoops()).stream()
                .map(loop -> team != null && loop.onThreads() ? Index.ONE : lowering.count(lowering.start, loop))
                .toList();
        lowering.openNumbered(Index.of(block), counts);
        return unit.memory()
                .phase(
                        nest,
                        block,
                        counts.stream().reduce(Index.ONE, Index::times),
                        team == null ? List.of() : team.sizes(),
                        body);
    }

    /** Opens the first loops, which take so many steps each, at the step that has {@code number} among all of theirs. */
    private void openNumbered(Index number, List<Index> counts) {
        Index rest = number;
        List<Var> counters = new ArrayList<>();
        for (int i = counts.size() - 1; i >= 0; i--) {
            Index count = counts.get(i);
            Var counter = unit.names()
                    .local(loops.get(i).name(), 0, Math.clamp(Bounds.high(count) - 1, 0, Integer.MAX_VALUE));
            code.add(new Stmt.Let(counter, i == 0 ? rest : rest.mod(count)));
            counters.addFirst(counter);
            rest = i == 0 ? rest : code.let(rest.div(count));
        }
        openBlockLoop(0, start, counters, counts);
    }

    /** Deals the steps of the stage's own loops, down to the first that has a guest, to a block's threads in turn. */
    private void spread(Team threads) {
        List<Index> counts = new ArrayList<>();
        for (Loop loop : loops) {
            if (loop.fold()) {
                break;
            }
            Index count = count(start, loop).max(Index.ZERO);
            // A constant is cheaper to divide by than the steps that it adds.
            counts.add(Bounds.high(count) <= MOST_IDLE ? Index.of(Bounds.high(count)) : count);
            if (!unit.schedule().guests(loop).isEmpty()) {
                break;
            }
        }
        Index total = counts.stream().reduce(Index.ONE, Index::times);
        Index turns = total.plus(threads.count()).plus(-1).div(threads.count());
        int unroll = turns.isConstant()
                        && turns.constant() <= MOST_UNROLLED_TURNS
                        && !nest.layout().isEmpty()
                ? (int) turns.constant()
                : 1;
        code.repeat("turn", turns, unroll, false, List.of(), turn -> {
            Index number = turn.times(threads.count()).plus(threads.member());
            code.when(number.plus(1), total, () -> openNumbered(number, counts));
        });
    }

    private Index count(Position position, Loop loop) {
        Index count = position.room(loop).ceilDiv(position.stride(loop));
        return count.high() <= 1 && position.inside(loop.axis()) ? Index.ONE : count;
    }

    private void openBlockLoop(int depth, Position position, List<Var> counters, List<Index> counts) {
        if (depth == counters.size()) {
            open(depth, position, null);
            return;
        }
        Loop loop = loops.get(depth);
        Index counter = team != null && loop.onThreads() ? team.id(loop) : Index.of(counters.get(depth));
        Runnable inside = () -> {
            List<Stmt> body = code.capture(() -> {
                iterate(loop, position, counter, inner -> openBlockLoop(depth + 1, inner, counters, counts));
            });
            Prefetches.insert(unit, body, counters.get(depth), ahead(position, loop))
                    .forEach(code::add);
        };
        Index count = count(position, loop);
        if (count.equals(counts.get(depth)) && !(team != null && loop.onThreads())) {
            inside.run();
        } else {
            code.when(counter.plus(1), count, inside);
        }
    }

    /** Returns whether a step of the loop is a block of tiles, which reads too much to prefetch it load by load. */
    private boolean stepsByBlocks(Loop loop) {
        Set<String> axes = new HashSet<>();
        for (Loop inner : loops.subList(loops.indexOf(loop) + 1, loops.size())) {
            if (!loop.fold() && !inner.fold() && !axes.add(inner.axis())) {
                return true;
            }
        }
        return false;
    }

    /** Returns whether an operand's prefetches are dealt among the loops inside, in the order of addresses, which memory prefers. */
    private boolean spreads(Loop loop, String operand) {
        return stepsByBlocks(loop)
                || (loop.fold() ? GatherLookahead.gathers(nest, operand) : Lookahead.suitsTile(nest, operand));
    }

    private List<Prefetches.Ahead> ahead(Position position, Loop loop) {
        List<Prefetches.Ahead> beside = Prefetches.along(unit, nest, loop, operand -> !spreads(loop, operand));
        return Prefetches.inStepsOf(beside, position.stride(loop) / loop.step());
    }

    private void open(int depth, Position position, TileLowering.@Nullable Paused paused) {
        if (depth == loops.size()) {
            FoldPacks packs = InnerPacks.of(unit.schedule(), nest, unit.threaded())
                    ? new FoldPacks(unit, code, position, null)
                    : null;
            new TileLowering(unit, position.nest(), code, position, paused, fit, packs).emit();
            return;
        }
        Loop loop = loops.get(depth);
        if (team != null && loop.onThreads()) {
            openThreads(depth, position, paused, team);
            return;
        }
        if (peels(depth, position)) {
            peel(depth, position);
            return;
        }
        TileLowering.Paused fold = paused == null && loop.fold() ? pause(loop, position) : paused;
        int unroll = loop.finest() ? 1 : loop.unroll();
        code.repeat(
                loop.name(),
                count(position, loop),
                unroll,
                false,
                ahead(position, loop),
                counter -> iterate(loop, position, counter, inner -> open(depth + 1, inner, fold)));
    }

    /** Each thread takes one step. If they share copies inside their tiles, even those past the end must keep up. */
    private void openThreads(int depth, Position position, TileLowering.@Nullable Paused paused, Team threads) {
        List<Loop> rest = loops.subList(depth, loops.size());
        boolean together = abreast(position) != null
                && InnerPacks.of(unit.schedule(), nest, true)
                && rest.stream()
                        .allMatch(loop -> unit.schedule().guests(loop).isEmpty()
                                && (loop.onThreads()
                                        || (loop.extent() >= 0 && loop.extent() <= position.copies(loop))));
        if (together) {
            new TileLowering(unit, nest, code, position, null, null, new FoldPacks(unit, code, position, threads))
                    .emitAbreast(threads, rest);
            return;
        }
        Loop loop = rest.getFirst();
        Index id = threads.id(loop);
        code.when(
                id.plus(1),
                count(position, loop),
                () -> iterate(loop, position, id, inner -> open(depth + 1, inner, paused)));
    }

    /** Returns the block's threads if all of them come this way. */
    private @Nullable Team abreast(Position position) {
        return loops.stream().anyMatch(loop -> loop.onThreads() && position.opened(loop)) ? null : team;
    }

    /**
     * Returns whether each step of a loop is one register tile, of which the last may be short. Only without a fold is a
     * tile so little work that testing it for room matters.
     */
    private boolean peels(int depth, Position position) {
        Loop loop = loops.get(depth);
        if (!nest.folds().isEmpty()
                || unit.schedule().grouped(nest)
                || count(position, loop).high() <= 1) {
            return false;
        }
        for (Loop inner : loops.subList(depth, loops.size())) {
            boolean once = inner.finest() && count(position, inner).high() <= 1;
            if ((!once && !inner.equals(loop))
                    || (team != null && inner.onThreads())
                    || !unit.schedule().guests(inner).isEmpty()) {
                return false;
            }
        }
        List<Loop> parts = nest.parts(loop.axis());
        long size = position.stride(loop);
        return parts.indexOf(loop) >= parts.size() - 2
                && size == position.stride(parts.getLast())
                && !Bounds.multipleOf(position.room(loop), size);
    }

    /** Emits a loop over the whole tiles, and after it the short one. */
    private void peel(int depth, Position position) {
        Loop loop = loops.get(depth);
        long size = position.stride(loop);
        Index room = position.room(loop).max(Index.ZERO);
        Index whole = room.div(size);
        Consumer<Index> step = counter -> iterate(loop, position, counter, inner -> open(depth + 1, inner, null));
        fit = new TileLowering.Fit(loop.axis(), true);
        code.repeat(loop.name(), whole, loop.finest() ? 1 : loop.unroll(), false, ahead(position, loop), step);
        fit = new TileLowering.Fit(loop.axis(), false);
        code.when(whole.times(size).plus(1), room, () -> step.accept(code.let(whole)));
        fit = null;
    }

    /** Emits one iteration of a loop: the stages that are computed at it, and then {@code rest}. */
    private void iterate(Loop loop, Position position, Index counter, Consumer<Position> rest) {
        Position inner = position.open(loop, counter);
        opened.add(new Opened(counter, count(position, loop)));
        Recurrence recurrence = unit.schedule().definition().recurrence(nest.stage());
        if (recurrence != null
                && recurrence.stages().size() == 1
                && loop.axis().equals(recurrence.axis().name())
                && abreast(inner) != null) {
            // With no other stage to wait for, the threads must still wait for the step before.
            code.add(new Stmt.Barrier());
        }
        KeyRuns runs = KeyRuns.at(unit.schedule(), nest, loop);
        if (runs == null) {
            step(loop, inner, rest);
        } else {
            new RunLowering(unit, code, runs).forEach(inner, run -> step(loop, run, rest));
        }
        opened.removeLast();
    }

    private void step(Loop loop, Position inner, Consumer<Position> rest) {
        computeGuests(unit, code, loop, inner, abreast(inner));
        List<Stmt> body = code.capture(() -> rest.accept(inner));
        for (Nest.Prefetch prefetch : nest.prefetches()) {
            if (prefetch.loop().equals(loop.name())
                    && (!nest.reads(prefetch.operand()) || spreads(loop, prefetch.operand()))
                    && unit.machine().emitsCode()) {
                body = lookAhead(loop, prefetch, body);
            }
        }
        body.forEach(code::add);
    }

    private List<Stmt> lookAhead(Loop loop, Nest.Prefetch prefetch, List<Stmt> body) {
        List<Index> counters = new ArrayList<>();
        Index carry = Index.of(prefetch.distance());
        for (Opened open : opened.reversed()) {
            Index sum = open.counter().plus(carry);
            Index count = open.count().max(Index.ONE);
            counters.addFirst(code.let(sum.mod(count)));
            carry = code.let(sum.div(count));
        }
        Position later = start;
        for (int depth = 0; depth < counters.size(); depth++) {
            later = later.open(loops.get(depth), counters.get(depth));
        }
        if (nest.reads(prefetch.operand())) {
            return Lookahead.spread(unit, code, nest, prefetch.operand(), Regions.left(unit, later), body);
        }
        Map<String, List<Box>> regions = Regions.readWithin(unit, loop, later);
        for (Nest guest : unit.schedule().guests(loop)) {
            if (guest.reads(prefetch.operand())) {
                Map<Node, Box> region = new HashMap<>();
                for (Box box : Objects.requireNonNull(regions.get(guest.stage().name()))) {
                    region.put(guest.stage().axes().get(region.size()), box);
                }
                return Lookahead.spread(unit, code, guest, prefetch.operand(), region, body);
            }
        }
        return body;
    }

    /** Sets memory aside for the accumulators of every point that is visited inside this loop of a fold. */
    private TileLowering.Paused pause(Loop loop, Position position) {
        Fold fold = nest.foldsOver(loop.axis()).getFirst();
        List<Box> region = new ArrayList<>();
        for (AxisNode axis : nest.stage().axes()) {
            region.add(nest.stage().scans(axis) ? new Box(Index.ZERO, Index.ONE) : position.rest(axis.name()));
        }
        List<Storage> saved = new ArrayList<>();
        for (Node carried : fold.carried()) {
            saved.add(unit.memory().accumulators(nest, carried.type(), region));
        }
        return new TileLowering.Paused(fold, loop.axis(), saved);
    }

    /** Computes the stages at a loop: by one worker, or by a team, which waits for their last readers and for each stage. */
    static void computeGuests(Unit unit, Emitter code, Loop loop, Position position, @Nullable Team team) {
        List<Nest> guests = unit.schedule().guests(loop).stream()
                .filter(guest -> !unit.forwarded().containsKey(guest.stage()))
                .toList();
        if (guests.isEmpty()) {
            return;
        }
        Map<String, List<Box>> regions = Regions.readWithin(unit, loop, position);
        if (team != null) {
            code.add(new Stmt.Barrier());
        }
        List<Nest> unseen = new ArrayList<>();
        for (Nest guest : guests) {
            List<Box> region = Objects.requireNonNull(regions.get(guest.stage().name()));
            if (team == null) {
                NestLowering lowering = new NestLowering(unit, guest, code, region, false);
                code.isolated(true, () -> lowering.open(0, lowering.start, null));
                continue;
            }
            boolean hosts = guest.loops().stream()
                    .anyMatch(own -> !unit.schedule().guests(own).isEmpty());
            if (unseen.stream()
                    .anyMatch(before -> hosts
                            || unit.schedule()
                                    .reads(guest, before.stage().target().name()))) {
                code.add(new Stmt.Barrier());
                unseen.clear();
            }
            boolean plain = !hosts && !guest.layout().isEmpty();
            NestLowering lowering = new NestLowering(unit, plain ? Team.coalesced(guest) : guest, code, region, true);
            // Outside a block of its own, a copy's index arithmetic can leave the loops around it.
            code.isolated(false, () -> lowering.spread(team));
            unseen.add(guest);
        }
        if (team != null) {
            code.add(new Stmt.Barrier());
        }
    }
}
