package dev.isomer.bench.planner;

import dev.isomer.bench.planner.TimedStep.TimedTask;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HashMap;
import java.util.Map;
import java.util.PriorityQueue;

/**
 * Plays a step's blocks out on simulated workers, as the task runner and a kernel's tickets would deal them. Each block keeps its
 * measured time, so workers never contend for memory.
 *
 * <p>Every use of a word that another worker has written costs a hand-over, and writes to one word take turns. So a member pays
 * one to see its task, waits its turn to claim a seat, pays one for each range that it looks at, and waits its turn to sign off.
 * It also enters and leaves the arenas of its operands.
 */
final class StepSimulation {
    /** Those of the weights or the cache, of the workspace, and of the scratch. */
    private static final int ARENAS = 3;

    /** A worker in a task, which is next free at {@code time} and has emptied so many ranges, from its own on. */
    private record Member(int seat, double time, int emptied) {}

    private final double handOver;

    /** When each worker is next free, in ascending order. */
    private final double[] free;

    private final Map<String, Double> lost = new HashMap<>();
    private double end;

    StepSimulation(TimedStep step, int workers, double handOver) {
        this.handOver = handOver;
        free = new double[workers];
        end = step.before();
        lost.put("(between steps)", end - end / workers);
        double[] done = new double[step.tasks().size()];
        for (int i = 0; i < done.length; i++) {
            TimedTask task = step.tasks().get(i);
            double ready = task.producers().stream()
                    .mapToDouble(producer -> done[producer])
                    .max()
                    .orElse(step.before());
            done[i] = task.members() == 1 ? alone(task, ready) : shared(task, ready);
            Arrays.sort(free);
            lost.merge(
                    task.name().replaceAll("\\d+", "#"),
                    Math.max(0, done[i] - end) - work(task) / workers,
                    Double::sum);
            end = Math.max(end, done[i]);
        }
    }

    /** Returns the step's time in nanoseconds. */
    double nanos() {
        return end;
    }

    /** Returns how much longer each kind of task made the step than an even share of its work would. */
    Map<String, Double> lost() {
        return lost;
    }

    private static double work(TimedTask task) {
        return task.blocks().stream().mapToDouble(Double::doubleValue).sum();
    }

    /** The worker that makes such a task ready keeps it. */
    private double alone(TimedTask task, double ready) {
        free[0] = Math.max(free[0], ready) + work(task);
        return free[0];
    }

    private double shared(TimedTask task, double ready) {
        int members = task.members();
        int blocks = task.blocks().size();
        int[] tickets = new int[members];
        int[] ends = new int[members];
        PriorityQueue<Member> working = new PriorityQueue<>(Comparator.comparingDouble(Member::time));
        double claimed = ready + handOver;
        for (int seat = 0; seat < members; seat++) {
            tickets[seat] = seat == 0 ? 0 : ends[seat - 1];
            ends[seat] = tickets[seat] + blocks / members + (seat < blocks % members ? 1 : 0);
            claimed = Math.max(claimed, free[seat]) + handOver;
            working.add(new Member(seat, claimed + (1 + 2 * ARENAS) * handOver, 0));
        }
        double signedOff = 0;
        while (!working.isEmpty()) {
            Member member = working.remove();
            int range = (member.seat + member.emptied) % members;
            if (member.emptied == members) {
                signedOff = Math.max(signedOff, member.time) + handOver;
                free[member.seat] = signedOff;
            } else if (tickets[range] < ends[range]) {
                double block =
                        task.blocks().get(tickets[range]++) + (member.emptied == 0 ? 0 : (1 + 2 * ARENAS) * handOver);
                working.add(new Member(member.seat, member.time + block, member.emptied));
            } else {
                double look = member.emptied + 1 < members ? handOver : 0;
                working.add(new Member(member.seat, member.time + look, member.emptied + 1));
            }
        }
        return signedOff;
    }
}
