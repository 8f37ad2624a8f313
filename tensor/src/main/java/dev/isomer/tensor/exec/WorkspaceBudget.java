package dev.isomer.tensor.exec;

import dev.isomer.compiler.Plan;
import dev.isomer.compiler.call.CompiledKernel;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.tensor.exec.KernelCache.Request;
import dev.isomer.tensor.kernel.KernelCall;
import dev.isomer.tensor.passes.KernelGraph;
import dev.isomer.tensor.passes.KernelNode;
import java.lang.foreign.Arena;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;

/**
 * Keeps a program's tensors and scratch within a number of bytes, by choosing kernels that fit beside the tensors.
 *
 * <p>A kernel's scratch is read off its bound launch, as a plan's figure leaves out padding. Each node's last resort does
 * not depend on the budget, so the figure in a refusal is one that works.
 */
final class WorkspaceBudget {
    /** The planner knows nothing of the padding, so its first answer may be a little too large. */
    private static final int TRIES = 4;

    private final Session session;
    private final String program;
    private final long bytes;

    /** What each node took at the bounds, which are fitted first. At smaller sizes such a kernel needs no more. */
    private final Map<String, Request> atBounds = new HashMap<>();

    WorkspaceBudget(Session session, String program, long bytes) {
        this.session = session;
        this.program = program;
        this.bytes = bytes;
    }

    /** Refuses a plan whose tensors alone are too many. */
    void requireRoomForTensors(SizedGraph graph, MemoryPlan memory) {
        long tensors = memory.bytes();
        if (tensors <= bytes) {
            return;
        }
        // A launch is checked against real addresses. Nothing touches them, so on machine-code targets they cost no
        // memory.
        try (Arena arena = Arena.ofShared()) {
            try {
                graph.place(memory, session.target().allocate(arena, tensors));
            } catch (OutOfMemoryError | IsomerException failure) {
                throw new IsomerException(
                        Reason.OUT_OF_MEMORY,
                        program + " does not fit the workspace budget of " + bytes + " bytes: its tensors alone take "
                                + tensors + ", which is more than this machine gives",
                        failure);
            }
            throw refusal(graph.kernels(), tensors);
        }
    }

    /** Replaces the requests, by node, whose kernels do not fit beside so many bytes of tensors. */
    void fit(KernelGraph graph, long tensors, Map<String, Request> requests) {
        long room = bytes - tensors;
        Map<Request, Request> chosen = new HashMap<>();
        Map<KernelNode, Long> wanted = new LinkedHashMap<>();
        for (KernelNode node : graph.nodes()) {
            Request fastest = requests.get(node.name());
            long needed = fastest == null ? fixedScratch(node) : scratch(node, fastest);
            if (needed > room && fastest == null) {
                throw refusal(graph, tensors);
            } else if (needed > room) {
                Request exact = session.request(node, room);
                if (!chosen.containsKey(exact)) {
                    chosen.put(exact, smaller(node, room).orElseThrow(() -> refusal(graph, tensors)));
                    wanted.put(node, needed);
                }
                requests.put(node.name(), Objects.requireNonNull(chosen.get(exact)));
            }
        }
        wanted.forEach((node, needed) -> {
            Plan plan =
                    planned(Objects.requireNonNull(requests.get(node.name()))).plan();
            session.downgrade(
                    "a packed " + node.name(),
                    plan.packed() ? "one with a smaller workspace" : "a direct one",
                    "it would take " + needed + " bytes of scratch, and " + program + "'s budget of " + bytes
                            + " leaves " + room + " beside the tensors");
        });
        if (atBounds.isEmpty()) {
            atBounds.putAll(requests);
        }
    }

    /** Asks the planner for less until a kernel's scratch fits. */
    private Optional<Request> within(KernelNode node, long room) {
        // A node that a hint gives fewer workers may still run on any of them, so each has its part of the scratch.
        double share = (double) node.workers(session.workers()) / session.workers();
        long asked = room;
        for (int i = 0; i < TRIES && asked >= 0; i++) {
            Request request = session.request(node, asked);
            Optional<Plan> plan = session.kernels().fitting(request);
            if (plan.isEmpty()) {
                break;
            }
            long excess = scratch(node, request) - room;
            if (excess <= 0) {
                return Optional.of(request);
            }
            asked = plan.get().workspaceBytes() - (long) Math.ceil((double) excess * share);
        }
        return Optional.empty();
    }

    private Optional<Request> smaller(KernelNode node, long room) {
        Optional<Request> fitting = within(node, room);
        if (fitting.isPresent()) {
            return fitting;
        }
        Request least = least(node);
        if (scratch(node, least) <= room) {
            return Optional.of(least);
        }
        return Optional.ofNullable(atBounds.get(node.name()))
                .filter(large -> large.spec().equals(least.spec()) && scratch(node, large) <= room);
    }

    /** Bisects for the least budget that the planner can meet. */
    private Request least(KernelNode node) {
        Request least = session.request(node, Long.MAX_VALUE - 1);
        long met = session.kernels().candidates(least, 1).getFirst().workspaceBytes() + 1;
        long missed = -1;
        for (long asked = 0; missed + 1 < met; asked = (missed + met) / 2) {
            Request request = session.request(node, asked);
            Optional<Plan> plan = session.kernels().fitting(request);
            if (plan.isPresent()) {
                least = request;
                met = plan.get().workspaceBytes();
            } else {
                missed = asked;
            }
        }
        // A plan with a little workspace may assemble fewer vectors lane by lane, and so need less scratch in all.
        for (Optional<Request> less = Optional.of(least);
                less.isPresent();
                less = within(node, scratch(node, least) - 1)) {
            least = less.get();
        }
        return least;
    }

    private IsomerException refusal(KernelGraph graph, long tensors) {
        Map<Request, Long> needs = new HashMap<>();
        long most = 0;
        String neediest = "";
        for (KernelNode node : graph.nodes()) {
            long needed = node.planned()
                    ? needs.computeIfAbsent(
                            session.request(node, 0),
                            _ -> Math.min(
                                    scratch(node, least(node)), scratch(node, session.request(node, Long.MAX_VALUE))))
                    : fixedScratch(node);
            neediest = needed > most ? " and " + needed + " for the scratch of " + node.name() : neediest;
            most = Math.max(most, needed);
        }
        return new IsomerException(
                Reason.OUT_OF_MEMORY,
                program + " does not fit the workspace budget of " + bytes + " bytes; " + (tensors + most)
                        + " would do: " + tensors + " for its tensors" + neediest);
    }

    /** Returns the scratch of a node that is not planned: a kernel under the user's own schedule, or Java code. */
    private long fixedScratch(KernelNode node) {
        KernelCall call = node.call();
        return call == null
                ? 0
                : CpuLauncher.scratchBytes(KernelCache.bind(session.compile(call), call), session.workers());
    }

    private long scratch(KernelNode node, Request request) {
        CompiledKernel kernel = planned(request).kernel();
        return CpuLauncher.scratchBytes(
                KernelCache.bind(kernel, Objects.requireNonNull(node.call())), session.workers());
    }

    private KernelCache.Planned planned(Request request) {
        return session.kernels().planned(request, session.sink());
    }
}
