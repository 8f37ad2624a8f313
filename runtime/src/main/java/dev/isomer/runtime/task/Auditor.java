package dev.isomer.runtime.task;

import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** The rules of an audit, a method each. They read sequence numbers and never a clock, and share no code with a run. */
final class Auditor {
    private static final int MAX_VIOLATIONS = 100;

    private final Journal journal;
    private final GraphShape shape;
    private final List<WorkerLog> lanes;
    private final boolean partial;
    private final List<String> violations = new ArrayList<>();

    /** By task: its steps, in the order of their lanes. */
    private final List<List<Entry>> byTask = new ArrayList<>();

    private record Entry(int lane, JournalEntry step) {}

    /** A task's finish needs a lane to have taken so many steps. */
    private record Need(int producer, int length) {}

    private Auditor(Journal journal) {
        this.journal = journal;
        shape = journal.shape();
        lanes = journal.lanes();
        partial = !journal.failure().isEmpty();
    }

    static Audit audit(Journal journal) {
        Auditor auditor = new Auditor(journal);
        auditor.refuseGaps();
        auditor.index();
        auditor.once();
        auditor.overlap();
        auditor.group();
        auditor.order();
        auditor.causality();
        auditor.admission();
        auditor.members();
        return new Timeline(journal).audit(auditor.violations);
    }

    private void refuseGaps() {
        String name = "Run " + journal.run() + " of \"" + journal.graph() + "\"";
        if (journal.level().compareTo(Recording.Level.EXECUTIONS) < 0) {
            throw GraphShape.invalid(
                    name + " was recorded at level " + journal.level() + ", and an audit needs EXECUTIONS.");
        }
        for (int lane = 0; lane < lanes.size(); lane++) {
            List<JournalEntry> steps = lanes.get(lane).steps();
            int next = 0;
            while (next < steps.size() && steps.get(next).sequence() == next) {
                next++;
            }
            if (next != steps.size() || next != lanes.get(lane).length()) {
                throw GraphShape.invalid(
                        name + " has a gap at step " + next + " of lane " + lane + ", so it cannot be audited.");
            }
        }
    }

    private void index() {
        for (int task = 0; task < shape.tasks(); task++) {
            byTask.add(new ArrayList<>());
        }
        for (int lane = 0; lane < lanes.size(); lane++) {
            for (JournalEntry step : lanes.get(lane).steps()) {
                if (step.kind() != JournalEntry.Kind.SAW) {
                    byTask.get(step.task()).add(new Entry(lane, step));
                }
            }
        }
    }

    private List<Entry> entries(int task, JournalEntry.Kind kind) {
        return byTask.get(task).stream()
                .filter(entry -> entry.step().kind() == kind)
                .toList();
    }

    private void violate(String rule, String text) {
        if (violations.size() < MAX_VIOLATIONS) {
            violations.add(rule + ": " + text);
        }
    }

    private String name(JournalEntry step) {
        return shape.quoted(step.task()) + " block " + step.block()
                + (shape.bodies(step.task()) > 1 ? " body " + step.body() : "");
    }

    private boolean finished(int task) {
        return entries(task, JournalEntry.Kind.END).size() >= shape.blocks[task] * shape.bodies(task)
                && (!shape.is(task, GraphShape.DEFERRED)
                        || entries(task, JournalEntry.Kind.RESOLVE).size() >= shape.blocks[task] * shape.bodies(task));
    }

    /** Every body of every block ran once, and every deferred one completed once. In a failed run, at most once. */
    private void once() {
        for (int task = 0; task < shape.tasks(); task++) {
            for (JournalEntry.Kind kind : List.of(JournalEntry.Kind.START, JournalEntry.Kind.RESOLVE)) {
                Set<Integer> seen = new HashSet<>();
                for (Entry entry : entries(task, kind)) {
                    if (!seen.add(entry.step().block() * shape.bodies(task)
                            + entry.step().body())) {
                        violate(
                                "once",
                                name(entry.step()) + (kind == JournalEntry.Kind.START ? " ran" : " completed")
                                        + " twice");
                    }
                }
            }
            if (!partial && !finished(task)) {
                violate("once", shape.quoted(task) + " did not finish all its blocks, yet the run names no failure");
            }
        }
    }

    /** A worker ends each execution before it starts another. */
    private void overlap() {
        for (int lane = 0; lane < lanes.size(); lane++) {
            JournalEntry open = null;
            for (JournalEntry step : lanes.get(lane).steps()) {
                if (step.kind() == JournalEntry.Kind.START) {
                    if (open != null) {
                        violate("overlap", "worker " + lane + " started " + name(step) + " inside " + name(open));
                    }
                    open = step;
                } else if (step.kind() == JournalEntry.Kind.END || step.kind() == JournalEntry.Kind.FAIL) {
                    if (open == null
                            || open.task() != step.task()
                            || open.block() != step.block()
                            || open.body() != step.body()) {
                        violate("overlap", "worker " + lane + " ended " + name(step) + ", which it was not running");
                    }
                    open = null;
                }
            }
            if (open != null) {
                violate("overlap", "worker " + lane + " never ended " + name(open));
            }
        }
    }

    /** A body ran on a worker of its group, and a synchronous block on a worker of its own. */
    private void group() {
        List<Set<Integer>> groups = journal.groups().stream().map(Set::copyOf).toList();
        for (int task = 0; task < shape.tasks(); task++) {
            Set<Integer> used = new HashSet<>();
            for (Entry entry : entries(task, JournalEntry.Kind.START)) {
                int group = shape.group(task, entry.step().body());
                if (!groups.get(group).contains(entry.lane())) {
                    violate(
                            "group",
                            name(entry.step()) + " ran on worker " + entry.lane() + ", outside the group \""
                                    + shape.groups.get(group) + "\"");
                }
                if (!used.add(entry.lane()) && shape.is(task, GraphShape.SYNCHRONOUS)) {
                    violate("group", name(entry.step()) + " is synchronous, but shared worker " + entry.lane());
                }
            }
        }
    }

    /** Before a body started, its worker had seen the last step of every producer. */
    private void order() {
        Map<Integer, Map<Integer, Need>> needs = new HashMap<>();
        for (int task = 0; task < shape.tasks(); task++) {
            Map<Integer, Need> finish = new HashMap<>();
            for (Entry entry : byTask.get(task)) {
                if (entry.step().kind() == JournalEntry.Kind.END || entry.step().kind() == JournalEntry.Kind.RESOLVE) {
                    finish.put(entry.lane(), new Need(task, entry.step().sequence() + 1));
                }
            }
            if (!finished(task)) {
                finish.put(0, new Need(task, Integer.MAX_VALUE));
            }
            for (int edge = shape.firstSuccessor[task]; edge < shape.firstSuccessor[task + 1]; edge++) {
                Map<Integer, Need> need = needs.computeIfAbsent(shape.successors[edge], _ -> new HashMap<>());
                finish.forEach((lane, one) -> need.merge(lane, one, (a, b) -> a.length() > b.length() ? a : b));
            }
        }
        for (int lane = 0; lane < lanes.size(); lane++) {
            int[] seen = new int[lanes.size()];
            for (JournalEntry step : lanes.get(lane).steps()) {
                if (step.kind() == JournalEntry.Kind.SAW) {
                    seen[step.task()] = step.block();
                } else if (step.kind() == JournalEntry.Kind.START) {
                    seen[lane] = step.sequence();
                    needs.getOrDefault(step.task(), Map.of()).forEach((other, need) -> {
                        if (seen[other] < need.length()) {
                            violate(
                                    "order",
                                    name(step) + " started before " + shape.quoted(need.producer()) + " had finished");
                        }
                    });
                }
            }
        }
    }

    /** The lanes can be replayed: no worker saw a step that was never taken, or that came after its own. */
    private void causality() {
        int[] taken = new int[lanes.size()];
        boolean moved = true;
        while (moved) {
            moved = false;
            for (int lane = 0; lane < taken.length; lane++) {
                for (List<JournalEntry> steps = lanes.get(lane).steps(); taken[lane] < steps.size(); taken[lane]++) {
                    JournalEntry step = steps.get(taken[lane]);
                    if (step.kind() == JournalEntry.Kind.SAW && taken[step.task()] < step.block()) {
                        break;
                    }
                    moved = true;
                }
            }
        }
        for (int lane = 0; lane < taken.length; lane++) {
            if (taken[lane] < lanes.get(lane).length()) {
                violate(
                        "order",
                        "step " + taken[lane] + " of worker " + lane + " saw a step that cannot have come before it");
            }
        }
    }

    /** Each gang has one place in one order, and every worker met its gangs in that order. */
    private void admission() {
        Map<Integer, Integer> places = new HashMap<>();
        Set<Integer> taken = new HashSet<>();
        for (int task = 0; task < shape.tasks(); task++) {
            List<Entry> admissions = entries(task, JournalEntry.Kind.ADMIT);
            if (admissions.size() == 1 && taken.add(admissions.getFirst().step().block())) {
                places.put(task, admissions.getFirst().step().block());
            } else if (!admissions.isEmpty()
                    || (shape.gang(task)
                            && !entries(task, JournalEntry.Kind.START).isEmpty())) {
                violate("admission", shape.quoted(task) + " does not have one place of its own in the order");
            }
        }
        for (int lane = 0; lane < lanes.size(); lane++) {
            int latest = -1;
            for (JournalEntry step : lanes.get(lane).steps()) {
                Integer place = step.kind() == JournalEntry.Kind.START ? places.get(step.task()) : null;
                if (place != null) {
                    if (place < latest) {
                        violate(
                                "admission",
                                "worker " + lane + " ran " + name(step) + " after a task that was admitted later");
                    }
                    latest = Math.max(latest, place);
                }
            }
        }
    }

    /** The workers woken for a task are its members, or nobody if the worker that made it ready ran its only block. */
    private void members() {
        long[] totals = new long[journal.groups().size()];
        for (int task = 0; task < shape.tasks(); task++) {
            List<Integer> woken = entries(task, JournalEntry.Kind.WAKE).stream()
                    .map(entry -> entry.step().block())
                    .sorted()
                    .toList();
            List<Entry> keeps = entries(task, JournalEntry.Kind.KEEP);
            List<Entry> starts = entries(task, JournalEntry.Kind.START);
            if (!keeps.isEmpty()) {
                boolean alone = keeps.size() == 1 && woken.isEmpty() && shape.blocks[task] * shape.bodies(task) == 1;
                if (!alone
                        || starts.stream()
                                .anyMatch(start ->
                                        start.lane() != keeps.getFirst().lane())) {
                    violate("members", shape.quoted(task) + " was kept by one worker, but involved others");
                }
            } else if (!(woken.isEmpty() && starts.isEmpty()) && !woken.equals(members(task, totals))) {
                violate(
                        "members",
                        shape.quoted(task) + " woke " + woken + ", but its members are " + members(task, totals));
            }
            totals[shape.group(task, 0)] += shape.gang(task) ? 0 : shape.blocks[task];
        }
    }

    private List<Integer> members(int task, long[] totals) {
        int count = journal.bounded() || shape.gang(task) ? shape.blocks[task] : Integer.MAX_VALUE;
        for (int body = 0; body < shape.bodies(task); body++) {
            count = Math.min(
                    count, journal.groups().get(shape.group(task, body)).size());
        }
        List<Integer> members = new ArrayList<>();
        for (int body = 0; body < shape.bodies(task); body++) {
            List<Integer> group = journal.groups().get(shape.group(task, body));
            for (int i = 0; i < count; i++) {
                members.add(group.get((int) ((totals[shape.group(task, body)] + i) % group.size())));
            }
        }
        Collections.sort(members);
        return members;
    }
}
